package userdata

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"
)

// The bounds on a template. They count work rather than time, so a template that passes once always does.
const (
	// MaxRendered bounds the output, and the result of each function.
	MaxRendered = 64 << 10
	// maxComputed bounds the results of all calls together.
	maxComputed = 1 << 20
	// maxSteps bounds the parts of the template that loops go through.
	maxSteps = 50_000
	maxArgs  = 32
)

const (
	templateName = "t"
	stepFunction = "step"
)

var (
	templatePosition = regexp.MustCompile(`(?s)^template: t:(\d+)(?::\d+)?: (?:executing "t" )?(.*)`)
	wideVerb         = regexp.MustCompile(`%[^a-zA-Z%]*(\d{3}|\*)`)
)

// Template is a Go template that cannot run for long or use much memory. It renders once.
type Template struct {
	text   Text
	parsed *template.Template
	// known are the names of the data's fields, and read those that the template mentions.
	known, read     []string
	steps, computed int
}

// ParseTemplate reads a template whose data has the known fields. Quotes are the quoting functions of shells.
func ParseTemplate(input string, known []string, quotes map[string]func(string) string) (*Template, error) {
	text, err := read(input)
	if err != nil {
		return nil, err
	}
	t := &Template{text: text, known: known}
	if t.parsed, err = template.New(templateName).Option("missingkey=error").Funcs(t.functions(quotes)).Parse(text.String()); err != nil {
		return nil, t.locate(err)
	}
	for _, defined := range t.parsed.Templates() {
		if defined != t.parsed {
			return nil, t.at(defined.Root, "define and block are not supported")
		}
	}
	if _, err := t.instrument(t.parsed.Root); err != nil {
		return nil, err
	}
	t.parsed.Funcs(template.FuncMap{stepFunction: t.step}) // after parsing, so that the template cannot name it
	return t, nil
}

// Reads reports whether the template mentions a field.
func (t *Template) Reads(field string) bool { return slices.Contains(t.read, field) }

// Render runs the template. The error is ErrTooLarge or an *Error.
func Render[Data any](t *Template, data Data) ([]byte, error) {
	var out boundedBuffer
	if err := t.parsed.Execute(&out, data); errors.Is(err, ErrTooLarge) {
		return nil, ErrTooLarge
	} else if err != nil {
		return nil, t.locate(err)
	}
	return out, nil
}

type boundedBuffer []byte

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(*b)+len(p) > MaxRendered {
		return 0, ErrTooLarge
	}
	*b = append(*b, p...)
	return len(p), nil
}

// instrument checks every branch, also those that a trial run would not take, and makes each loop pay for its
// turns. It returns the size of the node.
func (t *Template) instrument(node parse.Node) (size int, err error) {
	var children []parse.Node
	switch n := node.(type) {
	case *parse.ListNode:
		if n != nil {
			children = n.Nodes
		}
	case *parse.ActionNode:
		children = []parse.Node{n.Pipe}
	case *parse.IfNode:
		children = []parse.Node{n.Pipe, n.List, n.ElseList}
	case *parse.WithNode:
		children = []parse.Node{n.Pipe, n.List, n.ElseList}
	case *parse.RangeNode:
		children = []parse.Node{n.Pipe, n.List, n.ElseList}
	case *parse.PipeNode:
		for _, command := range n.Cmds {
			if len(command.Args) > maxArgs {
				return 0, t.at(command, "a call takes at most %d arguments", maxArgs-1)
			}
			children = append(children, command.Args...)
		}
	case *parse.TemplateNode:
		return 0, t.at(n, "calls of templates are not supported")
	case *parse.FieldNode:
		err = t.mention(n, n.Ident)
	case *parse.VariableNode:
		err = t.mention(n, n.Ident[1:])
	case *parse.ChainNode:
		children, err = []parse.Node{n.Node}, t.mention(n, n.Field)
	}
	for i := 0; i < len(children) && err == nil; i++ {
		var more int
		more, err = t.instrument(children[i])
		size += more
	}
	if loop, ok := node.(*parse.RangeNode); ok {
		loop.List.Nodes = slices.Insert(loop.List.Nodes, 0, stepAction(loop.Pos, size))
	}
	return size + 1, err
}

// mention notes the fields in a path. Keys of maps, which are data, begin in lower case.
func (t *Template) mention(node parse.Node, path []string) error {
	for _, name := range path {
		if name[0] < 'A' || name[0] > 'Z' {
			break
		}
		if !slices.Contains(t.known, name) {
			return t.at(node, "there is no field %s; the fields are %s", shorten(name, 60), strings.Join(t.known, ", "))
		}
		t.read = append(t.read, name)
	}
	return nil
}

// stepAction is {{step cost}}.
func stepAction(at parse.Pos, cost int) parse.Node {
	command := &parse.CommandNode{NodeType: parse.NodeCommand, Pos: at, Args: []parse.Node{
		parse.NewIdentifier(stepFunction).SetPos(at),
		&parse.NumberNode{NodeType: parse.NodeNumber, Pos: at, IsInt: true, Int64: int64(cost), Text: strconv.Itoa(cost)},
	}}
	pipe := &parse.PipeNode{NodeType: parse.NodePipe, Pos: at, Cmds: []*parse.CommandNode{command}}
	return &parse.ActionNode{NodeType: parse.NodeAction, Pos: at, Pipe: pipe}
}

var errTooManySteps = fmt.Errorf("loops take more than %d steps", maxSteps)

func (t *Template) step(cost int) (string, error) {
	if t.steps += cost; t.steps > maxSteps {
		return "", errTooManySteps
	}
	return "", nil
}

func (t *Template) at(node parse.Node, format string, args ...any) error {
	return t.text.errorf(strings.Count(t.text.String()[:node.Position()], "\n"), format, args...)
}

// locate turns an error of text/template, which has its line only in its text, into an *Error.
func (t *Template) locate(err error) error {
	line, cause := 1, err.Error()
	if match := templatePosition.FindStringSubmatch(cause); match != nil {
		line, _ = strconv.Atoi(match[1])
		cause = match[2]
	}
	if errors.Is(err, errTooManySteps) {
		cause = errTooManySteps.Error()
	}
	// An action that is never closed is noticed at the end, and the mistake is where it began.
	if before, began, ok := strings.Cut(cause, " started at "+templateName+":"); ok {
		line, _ = strconv.Atoi(began)
		cause = before
	}
	return t.text.errorf(line-1, "%s", cause)
}
