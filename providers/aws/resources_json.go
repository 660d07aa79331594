package aws

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// spec encodes a request without the many fields that it leaves unset. The SDK's types have no JSON tags to say so.
type spec struct{ input any }

// MarshalJSON implements json.Marshaler.
func (s spec) MarshalJSON() ([]byte, error) {
	return appendSet(make([]byte, 0, 1024), reflect.ValueOf(s.input))
}

func appendSet(out []byte, v reflect.Value) (_ []byte, err error) {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Struct:
		out = append(out, '{')
		for _, f := range jsonFieldsOf(v.Type()) {
			if value := v.FieldByIndex(f.index); err == nil && isSet(f.name, value) {
				out, err = appendSet(append(append(append(withComma(out), '"'), f.name...), `":`...), value)
			}
		}
		return append(out, '}'), err
	case reflect.Slice:
		out = append(out, '[')
		for i := 0; i < v.Len() && err == nil; i++ {
			out, err = appendSet(withComma(out), v.Index(i))
		}
		return append(out, ']'), err
	default:
		encoded, err := json.Marshal(v.Interface())
		return append(out, encoded...), err
	}
}

func withComma(out []byte) []byte {
	if last := out[len(out)-1]; last == '{' || last == '[' {
		return out
	}
	return append(out, ',')
}

func isSet(name string, v reflect.Value) bool {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Slice, reflect.Map:
		return !v.IsNil()
	case reflect.String:
		return v.Len() > 0 || name == "Query" // an empty query is how a redirect drops the request's
	default:
		return v.IsValid()
	}
}

type jsonField struct {
	name  string
	index []int
}

var jsonFields sync.Map // reflect.Type to []jsonField

// jsonFieldsOf sorts by name, and includes the fields of embedded structs.
func jsonFieldsOf(t reflect.Type) []jsonField {
	if known, found := jsonFields.Load(t); found {
		return known.([]jsonField)
	}
	var fields []jsonField
	for _, f := range reflect.VisibleFields(t) {
		if f.IsExported() && !f.Anonymous {
			fields = append(fields, jsonField{name: cmp.Or(f.Tag.Get("json"), f.Name), index: f.Index})
		}
	}
	slices.SortFunc(fields, func(a, b jsonField) int { return strings.Compare(a.name, b.name) })
	jsonFields.Store(t, fields)
	return fields
}
