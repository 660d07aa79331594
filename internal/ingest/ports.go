package ingest

import (
	"slices"

	"github.com/loadline-io/loadline/model"
)

var (
	httpPort  = model.Port{Number: 80, Protocol: model.HTTP}
	httpsPort = model.Port{Number: 443, Protocol: model.HTTPS}
)

// assignPorts decides which ports the member listens on, and which of them each route is served on.
func (d *draft) assignPorts() {
	member := &d.member
	onlyTLSHosts := false
	switch {
	case len(d.listenPorts) > 0:
		member.Ports = d.listenPorts
	case d.class.Peer == model.AWS && len(d.certificateIDs) > 0:
		member.Ports = []model.Port{httpsPort}
	case d.class.Peer == model.AWS:
		member.Ports = []model.Port{httpPort}
		if len(d.spec.TLS) > 0 {
			d.warn(model.IgnoredSetting, "spec.tls", "under this class spec.tls does not turn HTTPS on, so the Ingress is served on plain HTTP; add %slisten-ports", albPrefix)
		}
	case len(d.certificateIDs)+len(d.spec.TLS) > 0:
		member.Ports, onlyTLSHosts = []model.Port{httpPort, httpsPort}, len(d.certificateIDs) == 0
	default:
		member.Ports = []model.Port{httpPort}
	}

	for i := range member.Routes {
		route := &member.Routes[i]
		route.Ports = member.Ports
		if onlyTLSHosts && !d.coveredByTLS(route.Hosts) {
			route.Ports = []model.Port{httpPort}
		}
		route.RedirectPort = member.Settings.RedirectPort
		if port, secure := firstHTTPS(route.Ports); secure && d.redirect {
			route.RedirectPort = port.Number
		}
	}
	if _, secure := firstHTTPS(member.Ports); d.redirect && !secure {
		d.refuse(model.InvalidAnnotation, model.AnnotationField(httpsRedirectKey), "the Ingress has no HTTPS port to redirect to; add spec.tls, or remove the annotation")
	}
	d.setPortSettings()
}

func (d *draft) setPortSettings() {
	settings := &d.member.Settings
	if len(d.sourceRanges) > 0 && len(settings.AWS.SecurityGroups) > 0 {
		field := d.member.SettingFields[model.SourceRangesSetting]
		// AWS Load Balancer Controller serves such an Ingress, so its class and annotation only warn.
		d.report(written{field: field}, d.class.Peer == "" || field == model.AnnotationField(sourceRangesKey), model.IgnoredSetting,
			"source ranges do not apply to your own security groups; put the ranges in those groups, and remove this")
		d.sourceRanges = nil
	}
	settings.Ports = map[int32]model.PortSettings{}
	for _, port := range d.member.Ports {
		portSettings := model.PortSettings{Protocol: port.Protocol, SourceRanges: d.sourceRanges}
		if port.Protocol == model.HTTPS {
			portSettings.TLSPolicy = d.tlsPolicy
		}
		settings.Ports[port.Number] = portSettings
	}
}

func firstHTTPS(ports []model.Port) (model.Port, bool) {
	if slices.Contains(ports, httpsPort) {
		return httpsPort, true
	}
	for _, port := range ports {
		if port.Protocol == model.HTTPS {
			return port, true
		}
	}
	return model.Port{}, false
}
