package wire

import (
	"bytes"
	"encoding/xml"
	"maps"
	"slices"
	"strconv"
	"time"
)

// TimeFormat is how the Query protocols write a time.
const TimeFormat = "2006-01-02T15:04:05.000Z"

// XML writes a reply's elements in order. Like AWS, it leaves out strings and times that are unset.
type XML struct{ bytes.Buffer }

// Element writes name around whatever content writes.
func (x *XML) Element(name string, content func()) {
	x.WriteByte('<')
	x.WriteString(name)
	x.WriteByte('>')
	content()
	x.WriteString("</")
	x.WriteString(name)
	x.WriteByte('>')
}

// Text writes an element even if it is empty.
func (x *XML) Text(name, value string) {
	x.Element(name, func() { _ = xml.EscapeText(x, []byte(value)) }) // a Buffer never fails
}

// Str writes an element unless it is empty.
func (x *XML) Str(name, value string) {
	if value != "" {
		x.Text(name, value)
	}
}

// Int writes a number.
func (x *XML) Int(name string, value int) { x.Text(name, strconv.Itoa(value)) }

// Positive writes a number unless it is zero.
func (x *XML) Positive(name string, value int) {
	if value > 0 {
		x.Int(name, value)
	}
}

// Bool writes true or false.
func (x *XML) Bool(name string, value bool) { x.Text(name, strconv.FormatBool(value)) }

// Time writes a time unless it is zero.
func (x *XML) Time(name string, value time.Time) {
	if !value.IsZero() {
		x.Text(name, value.UTC().Format(TimeFormat))
	}
}

// Tags writes EC2's tagSet unless it is empty.
func (x *XML) Tags(tags map[string]string) {
	if len(tags) == 0 {
		return
	}
	Items(x, "tagSet", slices.Sorted(maps.Keys(tags)), func(key string) {
		x.Text("key", key)
		x.Text("value", tags[key])
	})
}

// Items writes a list as EC2 does.
func Items[T any](x *XML, name string, list []T, write func(T)) {
	writeList(x, name, "item", list, write)
}

// Members writes a list as IAM and Auto Scaling do.
func Members[T any](x *XML, name string, list []T, write func(T)) {
	writeList(x, name, "member", list, write)
}

func writeList[T any](x *XML, name, member string, list []T, write func(T)) {
	x.Element(name, func() {
		for _, v := range list {
			x.Element(member, func() { write(v) })
		}
	})
}
