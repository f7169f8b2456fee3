package userdata

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"
)

// unprintable is what JSON lets stand in a string, but YAML or TOML refuses or takes for a line break.
var unprintable = regexp.MustCompile(`[\x7f-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

// functions returns ours, and those of text/template that make strings, so that all of them are metered.
// Their arguments are whatever the template passes.
func (t *Template) functions(quotes map[string]func(string) string) template.FuncMap {
	functions := template.FuncMap{
		"json":   func(value any) (string, error) { return t.meter(toJSON(value)) },
		"yaml":   func(value any) (string, error) { return t.meter(toJSON(value)) },
		"toml":   func(value any) (string, error) { return t.meter(toTOML(value)) },
		"base64": func(s string) (string, error) { return t.meter(base64.StdEncoding.EncodeToString([]byte(s)), nil) },
		"indent": func(spaces int, s string) (string, error) { return t.meter(indent(spaces, s)) },
		"printf": func(format string, args ...any) (string, error) {
			if strings.Count(format, "%") > maxArgs || wideVerb.MatchString(format) {
				return "", fmt.Errorf("a format has at most %d verbs, with widths of at most two digits", maxArgs)
			}
			return t.meter(fmt.Sprintf(format, args...), nil)
		},
	}
	for name, builtin := range map[string]func(...any) string{
		"print": fmt.Sprint, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	} {
		functions[name] = func(args ...any) (string, error) { return t.meter(builtin(args...), nil) }
	}
	for name, quote := range quotes {
		functions[name] = func(value any) (string, error) {
			switch value.(type) {
			case string, bool, int, int32, json.Number:
				return t.meter(quote(fmt.Sprint(value)), nil)
			default:
				return "", errors.New("it takes a string, a number or a boolean; pass anything else through json first")
			}
		}
	}
	return functions
}

func (t *Template) meter(result string, err error) (string, error) {
	if t.computed += len(result); len(result) > MaxRendered || t.computed > maxComputed {
		return "", fmt.Errorf("a result may have %d bytes, and all together %d", MaxRendered, maxComputed)
	}
	return result, err
}

// toJSON writes one line that is also a YAML flow value, and for a string also TOML.
func toJSON(value any) (string, error) {
	if value == nil {
		return "", errors.New("the value is not set")
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return unprintable.ReplaceAllStringFunc(strings.TrimSuffix(text.String(), "\n"), func(s string) string {
		return fmt.Sprintf(`\u%04x`, []rune(s)[0])
	}), err
}

// toTOML writes a value for the right of an equals sign, with a map as an inline table.
func toTOML(value any) (string, error) {
	text, err := toJSON(value)
	if err != nil {
		return "", err
	}
	plain, err := Decode[any]([]byte(text))
	var parts []string
	add := func(prefix string, element any) {
		text, failure := toTOML(element)
		parts, err = append(parts, prefix+text), errors.Join(err, failure)
	}
	switch plain := plain.(type) {
	case []any:
		for _, element := range plain {
			add("", element)
		}
		text = "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(plain)) {
			name, _ := toJSON(key) // a string always encodes
			add(name+" = ", plain[key])
		}
		text = "{" + strings.Join(parts, ", ") + "}"
	}
	return text, err
}

// Decode reads JSON, and keeps numbers as they are written.
func Decode[T any](text []byte) (value T, err error) {
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

func indent(spaces int, s string) (string, error) {
	const maxIndent = 32
	if spaces < 0 || spaces > maxIndent {
		return "", fmt.Errorf("it takes 0 to %d spaces, not %d", maxIndent, spaces)
	}
	var indented strings.Builder
	for line := range strings.Lines(s) {
		indented.WriteString(strings.Repeat(" ", spaces) + line)
	}
	return indented.String(), nil
}
