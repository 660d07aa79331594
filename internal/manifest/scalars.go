package manifest

import (
	"encoding/base64"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// booleans are those of YAML 1.1, which kubectl reads.
var booleans = map[string]bool{"true": true, "yes": true, "y": true, "on": true, "false": false, "no": false, "n": false, "off": false}

func (d *decoder) decodeString(node *yaml.Node, into reflect.Value) *Error {
	if node.Kind != yaml.ScalarNode {
		return d.mismatch(node, "text")
	}
	into.SetString(node.Value)
	if node.Style != 0 {
		return nil
	}
	_, boolean := booleans[strings.ToLower(node.Value)]
	if tag := node.ShortTag(); boolean || tag == intTag || tag == floatTag {
		d.warn("an API server would refuse a number or a boolean here; it is read as text, so put quotes round it")
	}
	return nil
}

// decodeUnquoted reads an annotation whose value is a list or a mapping as the text that was meant.
func (d *decoder) decodeUnquoted(node *yaml.Node, into reflect.Value) *Error {
	if node.Kind == yaml.SequenceNode && len(node.Content) > 0 &&
		!slices.ContainsFunc(node.Content, func(item *yaml.Node) bool { return resolve(item).Kind != yaml.ScalarNode }) {
		var items []string
		for _, item := range node.Content {
			items = append(items, resolve(item).Value)
		}
		into.SetString(strings.Join(items, ","))
		d.warn("an API server would refuse a list here; write its items as one text, with commas between them")
		return nil
	}
	text, err := appendJSON(nil, node)
	into.SetString(string(text))
	d.warn("an API server would refuse a value that is not text; it is read as JSON, so write that in single quotes")
	return err
}

func (d *decoder) decodeInt(node *yaml.Node, into reflect.Value) *Error {
	text, base := strings.TrimSpace(node.Value), 10
	quoted := node.ShortTag() == stringTag
	if node.ShortTag() == intTag {
		base = 0
	}
	number, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), base, into.Type().Bits())
	switch {
	case node.Kind != yaml.ScalarNode || err != nil:
		return d.mismatch(node, "a whole number of up to "+strconv.Itoa(into.Type().Bits())+" bits")
	case quoted:
		d.warn("an API server would refuse a number in quotes; remove them")
	case base == 0 && number > 7 && text[0] == '0' && text[1] <= '9':
		d.warn("a leading zero makes a number octal, so this is %d; remove the zero if that is not meant", number)
	}
	into.SetInt(number)
	return nil
}

func (d *decoder) decodeIntOrString(node *yaml.Node, into *intstr.IntOrString) *Error {
	if node.Kind != yaml.ScalarNode {
		return d.mismatch(node, "a number or a name")
	}
	if _, err := strconv.Atoi(node.Value); err != nil && node.ShortTag() == stringTag {
		*into = intstr.FromString(node.Value)
		return nil
	}
	return d.decodeInt(node, reflect.ValueOf(&into.IntVal).Elem())
}

func (d *decoder) decodeBool(node *yaml.Node, into reflect.Value) *Error {
	value, known := booleans[strings.ToLower(node.Value)]
	if !known {
		return d.mismatch(node, "true or false")
	}
	if node.Style != 0 && node.ShortTag() != boolTag {
		d.warn("an API server would refuse a boolean in quotes; remove them")
	}
	into.SetBool(value)
	return nil
}

func (d *decoder) decodeTime(node *yaml.Node, into *metav1.Time) *Error {
	var err error
	if into.Time, err = time.Parse(time.RFC3339, node.Value); err == nil {
		return nil
	}
	// YAML libraries write times in forms of their own.
	if node.Kind != yaml.ScalarNode || node.Decode(&into.Time) != nil {
		return d.mismatch(node, "a time such as 2026-01-31T12:00:00Z")
	}
	return nil
}

// decodeBase64 only warns, because repositories hold placeholders and ciphertext in Secrets that no Ingress uses.
func (d *decoder) decodeBase64(node *yaml.Node, into *[]byte) *Error {
	if node.Kind != yaml.ScalarNode {
		return d.mismatch(node, "text in base64")
	}
	if data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(node.Value), "")); err == nil {
		*into = data
	} else {
		d.warn("an API server would refuse a value that is not base64; it is read as empty, so encode it or move it to stringData")
	}
	return nil
}

// decodeAsJSON serves the types that decode themselves, such as quantities.
func (d *decoder) decodeAsJSON(node *yaml.Node, into any) *Error {
	text, err := appendJSON(nil, node)
	if err == nil && json.Unmarshal(text, into) != nil {
		return d.mismatch(node, "a "+reflect.TypeOf(into).Elem().Name())
	}
	return err
}
