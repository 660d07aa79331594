package grouping

import (
	"slices"

	"github.com/loadline-io/loadline/model"
)

// These checks look at settings that depend on each other, once each has been settled.

func (s *settlement) checkRedirectPort() {
	secure := func(port int32) bool { return s.settings.Ports[port].Protocol == model.HTTPS }
	for _, candidate := range s.in.Candidates {
		if port := candidate.Settings.RedirectPort; port != 0 && !secure(port) {
			s.findings = append(s.findings, model.Refuse(candidate.Ref, model.GroupConflict, candidate.SettingFields[model.RedirectSetting],
				"nothing in the group listens for HTTPS on port %d, so the redirect leads nowhere; listen on it, or redirect to a port that is open", port))
		}
	}
	// The redirect outlasts the member that asked for it, but not its port.
	if !secure(s.settings.RedirectPort) {
		s.settings.RedirectPort = 0
		s.inForce.Settings = slices.DeleteFunc(s.inForce.Settings, func(setting model.Setting) bool { return setting.Name == model.RedirectSetting })
	}
}

// checkSourceRangesApply refuses whoever came later, when one member's security groups would void another's ranges.
func (s *settlement) checkSourceRangesApply() {
	key := model.SettingKey{Name: model.SecurityGroupsSetting}
	groups, set := s.decided[key]
	if !set {
		return
	}
	_, wereSet := s.before[key]
	for _, candidate := range s.in.Candidates {
		switch {
		case !candidate.restrictsSources():
		case candidate.Serving && !wereSet:
			for _, origin := range s.origins[key] {
				s.findings = append(s.findings, model.Refuse(origin.Object, model.GroupConflict, origin.Field,
					"your own security groups would void the source ranges of %s; remove those first, or use another group", candidate.Ref))
			}
			return
		case !candidate.Fallback:
			s.findings = append(s.findings, model.Refuse(candidate.Ref, model.GroupConflict, candidate.SettingFields[model.SourceRangesSetting],
				"source ranges cannot apply, because %s gives the balancer security groups of its own; put the ranges in those, or use another group", groups.From))
		}
	}
}

func (c Candidate) restrictsSources() bool {
	for _, port := range c.Settings.Ports {
		if len(port.SourceRanges) > 0 && !spellsDefault(model.SourceRangesSetting, encode(port.SourceRanges)) {
			return true
		}
	}
	return false
}

func (s *settlement) warnOfInheritedScheme() {
	scheme := s.decided[model.SettingKey{Name: model.SchemeSetting}]
	if s.settings.Scheme != model.InternetFacing || scheme.Default || s.in.Capabilities.Defaults.Scheme == model.InternetFacing {
		return
	}
	for _, candidate := range s.in.Candidates {
		if candidate.Settings.Scheme == "" {
			s.findings = append(s.findings, model.Warn(candidate.Ref, model.InheritedExposure, "metadata.annotations",
				"it sets no scheme, yet the internet can reach it, because %s made the balancer internet-facing; set that scheme to confirm, or use another group", scheme.From))
		}
	}
}
