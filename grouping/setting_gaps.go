package grouping

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/loadline-io/loadline/model"
)

// These keep exposure from widening when a member, or a record, is missing.

// restricts is true of the settings whose absence lets more through.
func (kind *settingKind) restricts() bool { return kind.exposure && !kind.replaces && !kind.free }

// awaitedKeys lists the keys of a setting that a waiting member wrote, whether or not the value could be read.
func (s *settlement) awaitedKeys(kind *settingKind) (keys []string) {
	for _, member := range s.in.Waiting {
		keys = append(keys, writtenKeys(kind, member)...)
	}
	return keys
}

func writtenKeys(kind *settingKind, member model.Member) (keys []string) {
	switch {
	case !kind.restricts() || member.SettingFields[kind.name] == "":
	case !kind.perPort:
		keys = []string{""}
	default:
		for number, port := range member.Settings.Ports {
			if kind.name != model.TLSPolicySetting && kind.name != model.ClientCertificatesSetting || port.Protocol == model.HTTPS {
				keys = append(keys, strconv.Itoa(int(number)))
			}
		}
	}
	return keys
}

// reserveForWaiting covers a group in which one Ingress carries a restriction for all, and is broken when the
// balancer is made. Its source ranges apply at once. Anything else may be what the provider refuses, so the
// others are warned, and the setting is left for its namespace to set once it is mended.
func (s *settlement) reserveForWaiting(kind *settingKind, unset model.Setting) model.Setting {
	for _, member := range slices.SortedFunc(slices.Values(s.in.Waiting), func(a, b model.Member) int { return a.CompareAge(&b) }) {
		if !slices.Contains(writtenKeys(kind, member), unset.Key) {
			continue
		}
		unset.From = member.Ref
		if ranges := encode(member.Settings.Ports[decode[int32](unset.Key)].Sources()); kind.name == model.SourceRangesSetting && ranges != "" {
			return model.Setting{SettingKey: unset.SettingKey, Value: ranges, From: member.Ref}
		}
		for _, candidate := range s.in.Candidates {
			if candidate.listensOn(kind, unset.Key) {
				s.findings = append(s.findings, model.Warn(candidate.Ref, model.InheritedExposure, "metadata.annotations",
					"it is served without the %s that %s asks for, since that %s has errors; mend it, or set the value here too", unset.SettingKey, member.Ref, member.Ref.Kind))
			}
		}
		break
	}
	return unset
}

// Recover turns the settings of a live balancer into settings in force, for when its record is lost.
// Each passes to the first member that asks for the same value.
func Recover(live model.Settings) InForce {
	var inForce InForce
	for _, kind := range settingKinds {
		kind.read(&live, func(key, value string) {
			inForce.Settings = append(inForce.Settings, model.Setting{SettingKey: model.SettingKey{Name: kind.name, Key: key}, Value: value})
		})
	}
	slices.SortFunc(inForce.Settings, func(a, b model.Setting) int { return cmp.Compare(a.String(), b.String()) })
	return inForce
}
