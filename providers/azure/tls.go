package azure

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/naming"
)

// offer is a certificate that a member has, with its place in the members' listed order.
type offer struct {
	model.Certificate
	place int
}

// fit is lower the more exactly the certificate was asked for a host. A Secret beats an installed certificate.
func (o offer) fit(host string) int {
	fit := 6
	switch {
	case slices.Contains(o.Hosts, host):
		fit = 0
	case len(o.Hosts) == 0:
		fit = 4
	case o.covers(host):
		fit = 2
	}
	if o.Secret == nil {
		fit++
	}
	return fit
}

func (o offer) covers(host string) bool {
	return len(o.Hosts) == 0 || slices.ContainsFunc(o.Hosts, func(pattern string) bool { return hostCovers(pattern, host) })
}

func (o offer) isLike(other offer) bool {
	if o.Secret == nil || other.Secret == nil {
		return o.Secret == other.Secret && strings.EqualFold(o.ID, other.ID)
	}
	// Offline both chains may be unknown, and then Secrets of one name are taken for copies.
	return bytes.Equal(o.Secret.Chain, other.Secret.Chain) && (len(o.Secret.Chain) > 0 || o.Secret.Name == other.Secret.Name)
}

// secureSites gives each HTTPS site its one certificate and SSL profile.
func (b *builder) secureSites() {
	b.offers = map[model.Ref][]offer{}
	for _, listener := range b.balancer.Listeners {
		for i, certificate := range listener.Certificates {
			if certificate.Secret != nil || certificate.ID != "" {
				b.offers[certificate.Owner] = append(b.offers[certificate.Owner], offer{certificate, i})
			}
		}
	}
	b.sites = slices.DeleteFunc(b.sites, func(s *site) bool {
		if s.port.Protocol != model.HTTPS {
			return false
		}
		b.chooseProfile(s)
		return !b.chooseCertificate(s)
	})
}

// chooseCertificate takes one from the members that name the host, and reports whether there is any.
func (b *builder) chooseCertificate(s *site) bool {
	better := func(x, y offer) int {
		return cmp.Or(cmp.Compare(x.fit(s.host), y.fit(s.host)), cmp.Compare(x.place, y.place))
	}
	var best []offer
	var kept []model.Ref
	for _, e := range s.namers() {
		if e.kept {
			kept = append(kept, e.owner)
		} else if offers := b.offers[e.owner]; len(offers) > 0 {
			best = append(best, slices.MinFunc(offers, better))
		}
	}
	if live := b.liveSites[s.siteKey]; len(kept) > 0 && (len(best) == 0 || slices.Contains(kept, live.certificateOwner)) {
		s.certificate, s.certificateOwner = live.certificate, live.certificateOwner
		if !slices.Contains(kept, s.certificateOwner) {
			s.certificateOwner = kept[0]
		}
		for _, o := range best {
			if l, _ := b.certificateOf(o); l.key() != s.certificate.key() {
				b.reportUnused(s, o)
			}
		}
		return true
	}
	if len(best) == 0 {
		for _, e := range s.namers() {
			b.report(model.Warn(e.owner, model.CertificateNotFound, e.field, "%s is not served, since it has no certificate; name a Secret in spec.tls", s.siteKey))
		}
		return false
	}
	winner := slices.MinFunc(best, better)
	l, part := b.certificateOf(winner)
	s.certificate, s.certificateOwner = l, winner.Owner
	if b.checkNeed(need{model.Origin{Object: winner.Owner, Field: winner.Field}, l, part == nil}); part != nil {
		b.put(part)
	}
	for _, o := range best {
		if !o.isLike(winner) {
			b.reportUnused(s, o)
		}
	}
	return true
}

// certificateOf returns no child for an installed certificate.
func (b *builder) certificateOf(o offer) (link, *child) {
	if o.Secret == nil {
		return linkTo(b.gateway, certificateKind, o.ID), nil
	}
	part := newChild(certificateKind, naming.AzureCertificate(o.Owner.Namespace, o.Secret.Name, o.Secret.Chain), &opaqueSpec{})
	part.secret = o.Secret
	return linkTo(b.gateway, certificateKind, part.name), part
}

func (b *builder) reportUnused(s *site, o offer) {
	b.report(model.Warn(o.Owner, model.IgnoredSetting, o.Field,
		"a listener has one certificate, and that of %s is used for %s; use the same one", s.certificateOwner, s.siteKey))
}

// chooseProfile lets the profile in force stay. No route that needs another one is served on the site.
func (b *builder) chooseProfile(s *site) {
	var holder entry
	live := b.liveSites[s.siteKey]
	for _, e := range s.namers() {
		inForce := live != nil && strings.EqualFold(e.profile, live.profile)
		if e.profile != "" && (s.profile == "" || inForce && !strings.EqualFold(e.profile, s.profile)) {
			s.profile, holder = e.profile, e
		}
	}
	field := annotationField(profileAnnotation)
	for i, e := range s.entries {
		if strings.EqualFold(e.profile, s.profile) {
			continue
		}
		if e.profile != "" {
			s.entries[i].destination, s.entries[i].httpsPort = destination{}, 0
		}
		switch {
		case e.kept:
		case e.profile == "":
			b.report(model.Warn(e.owner, model.InheritedExposure, "", "%s has the SSL profile %s, which %s asks for, and it applies to this one's routes too", s.siteKey, s.profile, holder.owner))
		case s.names(e):
			b.report(model.Refuse(e.owner, model.GroupConflict, field, "a listener has one SSL profile, and %s asks for %s on %s; use the same one, or another host", holder.owner, s.profile, s.siteKey))
		default:
			b.report(model.Warn(e.owner, model.Inexpressible, field, "%s has a listener of its own without this SSL profile, so these routes answer 502 there", s.siteKey))
		}
	}
}
