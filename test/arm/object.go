package arm

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// object is JSON as it was sent, so that unknown fields survive.
type object = map[string]any

func dig(value any, path ...string) any {
	for _, key := range path {
		parent, _ := value.(object)
		value = parent[key]
	}
	return value
}

func text(value any, path ...string) string {
	found, _ := dig(value, path...).(string)
	return found
}

// objects reads a list of objects, or a single one.
func objects(value any, path ...string) (found []object) {
	switch value := dig(value, path...).(type) {
	case object:
		return []object{value}
	case []any:
		for _, item := range value {
			if item, is := item.(object); is {
				found = append(found, item)
			}
		}
	}
	return found
}

// properties returns an object's properties, which it adds if there are none.
func properties(parent object) object {
	if _, is := parent["properties"].(object); !is {
		parent["properties"] = object{}
	}
	return parent["properties"].(object)
}

func setDefaults(target, defaults object) {
	for key, value := range defaults {
		if target[key] == nil {
			target[key] = value
		}
	}
}

// walk visits everything that refers to a resource by ID, with the key that it is under.
func walk(value any, key string, visit func(key, id string)) {
	switch value := value.(type) {
	case object:
		if id := text(value, "id"); id != "" {
			visit(key, id)
		}
		for _, inner := range slices.Sorted(maps.Keys(value)) {
			walk(value[inner], inner, visit)
		}
	case []any:
		for _, item := range value {
			walk(item, key, visit)
		}
	}
}

func convert(from, to any) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, to)
}

// clone copies decoded JSON.
func clone(value any) any {
	switch value := value.(type) {
	case object:
		copied := make(object, len(value))
		for key, inner := range value {
			copied[key] = clone(inner)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = clone(item)
		}
		return copied
	}
	return value
}

func guid() string {
	var b [16]byte
	rand.Read(b[:])
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
