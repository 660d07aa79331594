// Package istio drives an Istio ingress gateway through Gateways and VirtualServices.
//
// All balancers land on the same gateway pods, and Istio merges objects that name one host by age.
// So the objects are cut by host and by certificate, not by balancer: a balancer has a share in them.
package istio

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

// The defaults of Mesh, as `istioctl install` sets a gateway up.
const (
	DefaultService       = "istio-system/istio-ingressgateway"
	DefaultSelector      = "istio=ingressgateway"
	DefaultClusterDomain = "cluster.local"
)

// Mesh describes the ingress gateway, and how it is to be used. An empty field means its default.
type Mesh struct {
	// Service is the gateway's, as namespace/name. Every object is kept in its namespace.
	Service string
	// Selector holds the labels of the gateway's pods, each as key=value.
	Selector []string
	// Internal means that the internet cannot reach the gateway.
	Internal bool
	// GlobalGateway is an admin's Gateway for plain HTTP, as namespace/name. Without one, the driver keeps its own.
	GlobalGateway string
	// GatewayPerIngress gives every member a Gateway of its own for plain HTTP.
	GatewayPerIngress bool
	// MigrateTLS lets the driver take our hosts' TLS servers out of GlobalGateway.
	MigrateTLS    bool
	ClusterDomain string
}

func (m Mesh) withDefaults() Mesh {
	m.Service, m.ClusterDomain = cmp.Or(m.Service, DefaultService), cmp.Or(m.ClusterDomain, DefaultClusterDomain)
	if len(m.Selector) == 0 {
		m.Selector = []string{DefaultSelector}
	}
	return m
}

func (m Mesh) labels() map[string]string {
	labels := map[string]string{}
	for _, label := range m.Selector {
		key, value, _ := strings.Cut(label, "=")
		labels[key] = value
	}
	return labels
}

// Validate names each flag whose value is not allowed.
func (m Mesh) Validate() error {
	m = m.withDefaults()
	var problems []error
	for _, flag := range [][2]string{{"istio-gateway-service", m.Service}, {"istio-global-gateway", m.GlobalGateway}} {
		namespace, name, _ := strings.Cut(flag[1], "/")
		if flag[1] != "" && len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Label(name)) > 0 {
			problems = append(problems, fmt.Errorf("--%s: %q is not allowed; use NAMESPACE/NAME", flag[0], flag[1]))
		}
	}
	for _, label := range m.Selector {
		if key, value, found := strings.Cut(label, "="); !found || len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) > 0 {
			problems = append(problems, fmt.Errorf("--istio-gateway-selector: %q is not a label; use key=value, as on the gateway's pods", label))
		}
	}
	if len(validation.IsDNS1123Subdomain(m.ClusterDomain)) > 0 {
		problems = append(problems, fmt.Errorf("--istio-cluster-domain: %q is not a DNS name; use one such as cluster.local", m.ClusterDomain))
	}
	if m.MigrateTLS && m.GlobalGateway == "" {
		problems = append(problems, errors.New("--istio-migrate-tls needs --istio-global-gateway, the Gateway that the servers are to leave"))
	}
	return errors.Join(problems...)
}

type renderer struct {
	Mesh
	install   model.Install
	namespace string
}

// NewRenderer returns the pure half of the driver.
func NewRenderer(install model.Install, mesh Mesh) providers.Renderer {
	return newRenderer(install, mesh)
}

func newRenderer(install model.Install, mesh Mesh) *renderer {
	r := &renderer{Mesh: mesh.withDefaults(), install: install}
	r.namespace, _, _ = strings.Cut(r.Service, "/")
	return r
}

// Istio limits nothing. A group spills only so that its Balancer objects stay under 64 KiB.
const (
	recordQuota = "record bytes"
	recordLimit = 58 << 10
	recordSpare = 4 << 10
	// seatBytes is a member's entry without its name and hosts, with the API server's own note of who wrote it.
	seatBytes = 170
)

func (*renderer) Capabilities(providers.Facts) model.Capabilities {
	return model.Capabilities{
		PatternCharacters: "*", CanonicalPath: canonicalPath, ReadsSecrets: true, SharedProxy: true,
		Quotas: []model.Quota{{Name: recordQuota, Limit: recordLimit, Spare: recordSpare}},
		Cost: func(member model.Member) []model.Claim {
			size := seatBytes + 2*len(member.Ref.String())
			for _, host := range member.HostNames() {
				size += len(host) + len(`"",`)
			}
			return []model.Claim{{Quota: recordQuota, Count: size}}
		},
	}
}

// canonicalPath reads * as any text. So is a final .*, as Istio's own Ingress controller has it.
func canonicalPath(path model.Path) model.Path {
	if path.Type != model.PatternPath {
		return path
	}
	if stem, found := strings.CutSuffix(path.Value, ".*"); found {
		path.Value = stem + "*"
	}
	switch {
	case path.Value == "" || path.Value == "/*":
		return model.AnyPath()
	case !strings.Contains(path.Value, "*"):
		path.Type = model.ExactPath
	}
	return path
}
