package awscloud

import (
	"maps"
	"reflect"
	"slices"
)

func value[V any](field *V) (v V) {
	if field != nil {
		v = *field
	}
	return v
}

func each[From, To any](items []From, to func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, to(item))
	}
	return converted
}

func keep[V any](items []V, wanted func(V) bool) []V {
	return slices.DeleteFunc(slices.Clone(items), func(item V) bool { return !wanted(item) })
}

func pairs[Pair any](entries map[string]string, pair func(key, value *string) Pair) []Pair {
	return each(slices.Sorted(maps.Keys(entries)), func(key string) Pair { return pair(&key, new(entries[key])) })
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func oneOf[V comparable](v V, allowed ...V) bool { return slices.Contains(allowed, v) }

// detached copies an input or an output whole, as the wire would, so that caller and cloud share no memory.
func detached(message any) any {
	copied := reflect.New(reflect.TypeOf(message)).Elem()
	copied.Set(reflect.ValueOf(message))
	detach(copied)
	return copied.Interface()
}

func detach(v reflect.Value) {
	switch kind := v.Kind(); {
	case !v.CanSet():
	case kind == reflect.Pointer && !v.IsNil():
		copied := reflect.New(v.Type().Elem())
		copied.Elem().Set(v.Elem())
		detach(copied.Elem())
		v.Set(copied)
	case kind == reflect.Slice && v.Len() == 0:
		v.SetZero()
	case kind == reflect.Slice:
		copied := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		reflect.Copy(copied, v)
		for i := range copied.Len() {
			detach(copied.Index(i))
		}
		v.Set(copied)
	case kind == reflect.Struct:
		for i := range v.NumField() { //nolint:modernize // Fields also describes each field, which is slow
			detach(v.Field(i))
		}
	}
}
