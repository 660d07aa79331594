package manifest

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/loadline-io/loadline/model"
)

// decoder fills one typed object from its nodes. Going by way of JSON, as kubectl does,
// would lose the lines, and the text of a value such as 1.10 that wanted quotes.
type decoder struct {
	ref  model.Ref
	root place
	// path is the field being read. After an error, it is the field at fault.
	path     fieldPath
	findings []model.Finding
}

func (d *decoder) decode(node *yaml.Node, into reflect.Value, at *place) *Error {
	if node = resolve(node); isNull(node) {
		return nil
	}
	switch target := into.Addr().Interface().(type) {
	case *metav1.Time:
		return d.decodeTime(node, target)
	case *intstr.IntOrString:
		return d.decodeIntOrString(node, target)
	case *[]byte:
		return d.decodeBase64(node, target)
	case *[]metav1.ManagedFieldsEntry:
		return nil // most of an export's bulk, and of no use here
	case json.Unmarshaler:
		return d.decodeAsJSON(node, target)
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return d.decode(node, into.Elem(), at)
	case reflect.Struct:
		return d.decodeStruct(node, into, at)
	case reflect.Map:
		return d.decodeMap(node, into, at)
	case reflect.Slice:
		return d.decodeList(node, into, at)
	case reflect.String:
		return d.decodeString(node, into)
	case reflect.Int, reflect.Int32, reflect.Int64:
		return d.decodeInt(node, into)
	case reflect.Bool:
		return d.decodeBool(node, into)
	default:
		return d.decodeAsJSON(node, into.Addr().Interface())
	}
}

// eachEntry visits a mapping's entries, with the path and the place of each.
func (d *decoder) eachEntry(node *yaml.Node, at *place, keyed bool, visit func(all entries, e entry, at *place) *Error) *Error {
	if node.Kind != yaml.MappingNode {
		return d.mismatch(node, "a mapping")
	}
	all, err := entriesOf(node)
	if err != nil {
		return err
	}
	at.children = make([]place, len(all))
	for i, e := range all {
		name := e.key
		if keyed {
			name = strings.TrimSpace(name)
		}
		at.children[i] = place{name: name, line: e.line}
		d.path = append(d.path, segment{name: name, key: keyed || name == "" || strings.ContainsAny(name, ".[")})
		if e.repeats != 0 {
			d.warn("it is also set on line %d, and only this last value counts; remove one, or add the dash that starts a new item", e.repeats)
		}
		if err := visit(all, e, &at.children[i]); err != nil {
			return err
		}
		d.path = d.path[:len(d.path)-1]
	}
	return nil
}

func (d *decoder) decodeStruct(node *yaml.Node, into reflect.Value, at *place) *Error {
	known := fieldsOf(into.Type())
	return d.eachEntry(node, at, false, func(all entries, e entry, at *place) *Error {
		index, found := known[e.key]
		if !found {
			d.reportUnknown(e.key, known, all)
			return nil
		}
		return d.decode(e.value, into.FieldByIndex(index), at)
	})
}

func (d *decoder) decodeMap(node *yaml.Node, into reflect.Value, at *place) *Error {
	annotations := d.path[len(d.path)-1].name == "annotations" && into.Type().Elem().Kind() == reflect.String
	into.Set(reflect.MakeMapWithSize(into.Type(), len(node.Content)/2))
	return d.eachEntry(node, at, true, func(_ entries, e entry, at *place) (err *Error) {
		if at.name != e.key {
			d.warn("an API server would refuse the spaces round this key; remove them")
		}
		value := reflect.New(into.Type().Elem()).Elem()
		if annotations && e.value.Kind != yaml.ScalarNode {
			err = d.decodeUnquoted(e.value, value)
		} else {
			err = d.decode(e.value, value, at)
		}
		into.SetMapIndex(reflect.ValueOf(at.name).Convert(into.Type().Key()), value)
		return err
	})
}

func (d *decoder) decodeList(node *yaml.Node, into reflect.Value, at *place) *Error {
	if node.Kind != yaml.SequenceNode {
		return d.mismatch(node, "a list, with a dash before each item")
	}
	into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
	at.children = make([]place, len(node.Content))
	for i, item := range node.Content {
		at.children[i].line = item.Line
		d.path = append(d.path, segment{index: i})
		if err := d.decode(item, into.Index(i), &at.children[i]); err != nil {
			return err
		}
		d.path = d.path[:len(d.path)-1]
	}
	return nil
}

func (d *decoder) mismatch(node *yaml.Node, wanted string) *Error {
	found := strconv.Quote(shorten(node.Value))
	switch {
	case node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode:
		found = "{{ }}; " + renderFirst
	case node.Kind == yaml.MappingNode:
		found = "a mapping"
	case node.Kind == yaml.SequenceNode:
		found = "a list"
	case d.ref.Kind == "Secret":
		found = "another value"
	}
	return errorAt(node.Line, "expected %s, but found %s", wanted, found)
}

// warn is about the field being read.
func (d *decoder) warn(format string, args ...any) {
	d.warnAt(d.path.String(), format, args...)
}

func (d *decoder) warnAt(field, format string, args ...any) {
	d.findings = append(d.findings, model.Warn(d.ref, model.InvalidManifest, field, format, args...))
}
