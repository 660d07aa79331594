package manifest

import (
	"fmt"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	networkingv1beta1 "k8s.io/api/networking/v1beta1"
)

func finishIngress(d *decoder, o object) object {
	spec := &o.(*networkingv1.Ingress).Spec
	for i := range spec.Rules {
		rule := &spec.Rules[i]
		if host, changed := tidyHost(rule.Host); changed {
			d.warnOfHost(fmt.Sprintf("spec.rules[%d].host", i), host)
			rule.Host = host
		}
		if rule.HTTP == nil {
			continue
		}
		for j := range rule.HTTP.Paths {
			if path := &rule.HTTP.Paths[j]; path.PathType == nil {
				path.PathType = new(networkingv1.PathTypeImplementationSpecific)
				d.warnAt(fmt.Sprintf("spec.rules[%d].http.paths[%d].pathType", i, j),
					"an API server would refuse a path with no type; it is read as ImplementationSpecific, so write Prefix if it must take the paths below it")
			}
		}
	}
	for i, tls := range spec.TLS {
		for j := range tls.Hosts {
			if host, changed := tidyHost(tls.Hosts[j]); changed {
				d.warnOfHost(fmt.Sprintf("spec.tls[%d].hosts[%d]", i, j), host)
				tls.Hosts[j] = host
			}
		}
	}
	return o
}

// tidyHost leaves a host of only spaces alone, since an empty one would take every host.
func tidyHost(written string) (host string, changed bool) {
	host = strings.ToLower(strings.TrimSpace(written))
	return host, host != written && host != ""
}

func (d *decoder) warnOfHost(field, host string) {
	d.warnAt(field, "an API server would refuse capitals or spaces in a host; write %q", shorten(host))
}

func upgradeIngress(d *decoder, o object) object {
	old := o.(*networkingv1beta1.Ingress)
	ingress := &networkingv1.Ingress{ObjectMeta: old.ObjectMeta, Spec: networkingv1.IngressSpec{IngressClassName: old.Spec.IngressClassName}}
	if old.Spec.Backend != nil {
		ingress.Spec.DefaultBackend = new(upgradeBackend(*old.Spec.Backend))
		d.root.child("spec").child("backend").name = "defaultBackend"
	}
	for _, tls := range old.Spec.TLS {
		ingress.Spec.TLS = append(ingress.Spec.TLS, networkingv1.IngressTLS(tls))
	}
	for _, rule := range old.Spec.Rules {
		ingress.Spec.Rules = append(ingress.Spec.Rules, upgradeRule(rule))
	}
	return finishIngress(d, relabelAsV1(d, ingress))
}

func upgradeRule(old networkingv1beta1.IngressRule) networkingv1.IngressRule {
	rule := networkingv1.IngressRule{Host: old.Host}
	if old.HTTP == nil {
		return rule
	}
	rule.HTTP = &networkingv1.HTTPIngressRuleValue{}
	for _, path := range old.HTTP.Paths {
		pathType := networkingv1.PathTypeImplementationSpecific
		if path.PathType != nil {
			pathType = networkingv1.PathType(*path.PathType)
		}
		rule.HTTP.Paths = append(rule.HTTP.Paths, networkingv1.HTTPIngressPath{Path: path.Path, PathType: &pathType, Backend: upgradeBackend(path.Backend)})
	}
	return rule
}

func upgradeBackend(old networkingv1beta1.IngressBackend) networkingv1.IngressBackend {
	backend := networkingv1.IngressBackend{Resource: old.Resource}
	if old.ServiceName != "" {
		backend.Service = &networkingv1.IngressServiceBackend{
			Name: old.ServiceName, Port: networkingv1.ServiceBackendPort{Name: old.ServicePort.StrVal, Number: old.ServicePort.IntVal},
		}
	}
	return backend
}

// relabelAsV1 is all the upgrade that an IngressClass needs, since its fields did not change.
func relabelAsV1(d *decoder, o object) object {
	d.warnAt("apiVersion", "Kubernetes has refused v1beta1 since 1.22; it is read as %s, so convert it to that", networkingv1.SchemeGroupVersion)
	o.GetObjectKind().SetGroupVersionKind(networkingv1.SchemeGroupVersion.WithKind(d.ref.Kind))
	return o
}
