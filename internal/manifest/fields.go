package manifest

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"github.com/loadline-io/loadline/model"
)

// knownFields maps the JSON names of a struct's fields, inlined ones included, to their indexes.
type knownFields map[string][]int

var fieldCache sync.Map // reflect.Type to knownFields

func fieldsOf(t reflect.Type) knownFields {
	if cached, found := fieldCache.Load(t); found {
		return cached.(knownFields)
	}
	known := knownFields{}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct:
			for inner, index := range fieldsOf(field.Type) {
				known[inner] = slices.Concat(field.Index, index)
			}
		case name != "" && name != "-" && field.IsExported():
			known[name] = field.Index
		}
	}
	fieldCache.Store(t, known)
	return known
}

const sourceRanges = "loadBalancerSourceRanges"

// narrowing lists the fields of an Ingress or a Service whose loss opens it up, each with what would follow.
var narrowing = map[string]string{
	"host":        "take every host",
	"path":        "take every path",
	"tls":         "be served without TLS",
	"annotations": "lose its access settings",
	sourceRanges:  "admit everyone",
}

// reportUnknown warns of a field that does not exist. If it looks meant to narrow a route, it refuses the object.
func (d *decoder) reportUnknown(name string, known knownFields, siblings entries) {
	nearest, slip := known.nearest(shorten(name))
	lost := ""
	switch _, takesHost := known["host"]; {
	case d.ref.Kind == model.ServiceKind && (name == sourceRanges || slip && nearest == sourceRanges && siblings.find(nearest).value == nil):
		lost = sourceRanges
	case d.ref.Kind != "Ingress" || d.path[0].name == "status":
	case narrowing[name] != "":
		lost = name
	case slip && siblings.find(nearest).value == nil:
		lost = nearest
	case takesHost && siblings.find("host").value == nil:
		lost, nearest = "host", "host"
	}
	advice := "the nearest is " + nearest
	if lost == name && !slip {
		advice = "check its indentation"
	}
	if consequence := narrowing[lost]; consequence != "" {
		d.findings = append(d.findings, model.Refuse(d.ref, model.InvalidManifest, d.path.String(),
			"no such field here; %s. Without it the %s would %s, so it is left out", advice, d.ref.Kind, consequence))
		return
	}
	d.warn("no such field here, so it is ignored; %s", advice)
}

// nearest finds the known name that an unknown one most resembles, and whether it looks like a slip.
func (known knownFields) nearest(name string) (nearest string, slip bool) {
	name = strings.ToLower(name)
	best := -1
	for _, candidate := range slices.Sorted(maps.Keys(known)) {
		lower := strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(name, lower)
		if strings.HasPrefix(name, lower) {
			distance = min(distance, 2) // hostname for host
		}
		if best < 0 || distance < best {
			best, nearest = distance, candidate
		}
	}
	return nearest, best <= 2
}
