package userdata

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// asInteger also reads the numbers that Decode keeps as text.
func asInteger(value any) (int, bool) {
	switch n := value.(type) {
	case int:
		return n, true
	case int32:
		return int(n), true
	case json.Number:
		i, err := n.Int64()
		return int(i), err == nil
	}
	return 0, false
}

func isTrue(value any) bool {
	if n, ok := asInteger(value); ok {
		return n != 0
	}
	if n, err := length(value); err == nil {
		return n > 0
	}
	return value != nil && value != any(false)
}

func length(value any) (int, error) {
	v := reflect.ValueOf(value)
	if !slices.Contains([]reflect.Kind{reflect.String, reflect.Slice, reflect.Map}, v.Kind()) {
		return 0, errors.New("it takes a string, a list or a map")
	}
	return v.Len(), nil
}

// entries gives what a range goes through, with a map in the order of its keys.
func entries(value any) (count int, entry func(int) (key, element any), err error) {
	if n, ok := asInteger(value); ok || value == nil {
		return n, func(i int) (any, any) { return i, i }, nil
	}
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Slice:
		return v.Len(), func(i int) (any, any) { return i, v.Index(i).Interface() }, nil
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		return len(keys), func(i int) (any, any) { return keys[i].String(), v.MapIndex(keys[i]).Interface() }, nil
	default:
		return 0, nil, errors.New("range takes a list, a map or a number")
	}
}

// index gives the zero value for a key that a map lacks.
func index(args []any) (any, error) {
	if len(args) == 0 {
		return nil, errors.New("it takes a list or a map")
	}
	value := args[0]
	for _, key := range args[1:] {
		v := reflect.ValueOf(value)
		i, isInteger := asInteger(key)
		name, isString := key.(string)
		switch {
		case v.Kind() == reflect.Slice && isInteger && i >= 0 && i < v.Len():
			value = v.Index(i).Interface()
		case v.Kind() == reflect.Map && isString:
			element := v.MapIndex(reflect.ValueOf(name))
			if !element.IsValid() {
				element = reflect.Zero(v.Type().Elem())
			}
			value = element.Interface()
		default:
			return nil, fmt.Errorf("there is no element %s", quote(fmt.Sprint(key)))
		}
	}
	return value, nil
}

// compare orders two integers, two strings or two booleans. What is not set differs from all that is.
func compare(a, b any) (int, error) {
	x, aIsInteger := asInteger(a)
	y, bIsInteger := asInteger(b)
	kind := reflect.ValueOf(a).Kind()
	switch {
	case aIsInteger && bIsInteger:
		return cmp.Compare(x, y), nil
	case a == nil || b == nil:
		return cmp.Compare(kind, reflect.ValueOf(b).Kind()), nil
	case reflect.TypeOf(a) == reflect.TypeOf(b) && (kind == reflect.String || kind == reflect.Bool):
		return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)), nil
	}
	return 0, errors.New("it compares two integers, two strings or two booleans")
}

func equalsAny(args []any) (any, error) {
	if len(args) < 2 {
		return nil, errors.New("it takes at least 2 arguments")
	}
	for _, other := range args[1:] {
		if order, err := compare(args[0], other); err != nil || order == 0 {
			return err == nil, err
		}
	}
	return false, nil
}
