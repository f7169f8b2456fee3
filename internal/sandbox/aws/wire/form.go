package wire

import (
	"net/url"
	"strconv"
	"strings"
)

// Form is a Query request as a tree: Filter.1.Name=x is form.Get("Filter").Get("1").String("Name").
// A nil Form is empty, so lookups chain.
type Form struct {
	value  string
	fields map[string]*Form
}

// ParseForm builds the tree.
func ParseForm(params url.Values) *Form {
	root := &Form{}
	for key := range params {
		node := root
		for name := range strings.SplitSeq(key, ".") {
			if node.fields == nil {
				node.fields = map[string]*Form{}
			}
			if node.fields[name] == nil {
				node.fields[name] = &Form{}
			}
			node = node.fields[name]
		}
		node.value = params.Get(key)
	}
	return root
}

// Get returns a field, or nil.
func (f *Form) Get(name string) *Form {
	if f == nil {
		return nil
	}
	return f.fields[name]
}

// Has reports whether a field was sent.
func (f *Form) Has(name string) bool { return f.Get(name) != nil }

// String returns a field's value, or "".
func (f *Form) String(name string) string {
	if field := f.Get(name); field != nil {
		return field.value
	}
	return ""
}

// Bool reports whether a field is true.
func (f *Form) Bool(name string) bool { return strings.EqualFold(f.String(name), "true") }

// Int returns 0 for a missing field, and -1, which no range admits, for a malformed one.
func (f *Form) Int(name string) int {
	if !f.Has(name) {
		return 0
	}
	n, err := strconv.Atoi(f.String(name))
	if err != nil {
		return -1
	}
	return n
}

// List returns the members name.1, name.2 and so on.
func (f *Form) List(name string) []*Form {
	list := f.Get(name)
	if list == nil {
		return nil
	}
	var members []*Form
	for i := 1; list.Has(strconv.Itoa(i)); i++ {
		members = append(members, list.Get(strconv.Itoa(i)))
	}
	return members
}

// Strings returns the values of a list.
func (f *Form) Strings(name string) []string {
	var values []string
	for _, member := range f.List(name) {
		values = append(values, member.value)
	}
	return values
}

// Tags returns a list of Key and Value pairs as a map.
func (f *Form) Tags(name string) map[string]string {
	tags := map[string]string{}
	for _, tag := range f.List(name) {
		tags[tag.String("Key")] = tag.String("Value")
	}
	return tags
}
