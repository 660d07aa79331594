package plan

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/loadline-io/loadline/api/v1alpha1"
	"github.com/loadline-io/loadline/internal/peerapi"
)

type objectKey struct{ namespace, name string }

// files is ingest.Objects over objects that were read from manifests.
type files struct {
	ingresses  []*networkingv1.Ingress
	balancers  []*v1alpha1.Balancer
	classes    []*networkingv1.IngressClass
	params     map[string]*peerapi.IngressClassParams
	namespaces map[string]*corev1.Namespace
	nodes      map[string]*corev1.Node
	services   map[objectKey]*corev1.Service
	secrets    map[objectKey]*corev1.Secret
	slices     map[objectKey][]*discoveryv1.EndpointSlice
}

func index(objects []runtime.Object) *files {
	f := &files{
		params: map[string]*peerapi.IngressClassParams{}, namespaces: map[string]*corev1.Namespace{}, nodes: map[string]*corev1.Node{},
		services: map[objectKey]*corev1.Service{}, secrets: map[objectKey]*corev1.Secret{}, slices: map[objectKey][]*discoveryv1.EndpointSlice{},
	}
	for _, object := range objects {
		switch o := object.(type) {
		case *networkingv1.Ingress:
			f.ingresses = append(f.ingresses, o)
		case *v1alpha1.Balancer:
			f.balancers = append(f.balancers, o)
		case *networkingv1.IngressClass:
			f.classes = append(f.classes, o)
		case *peerapi.IngressClassParams:
			f.params[o.Name] = o
		case *corev1.Namespace:
			f.namespaces[o.Name] = o
		case *corev1.Node:
			f.nodes[o.Name] = o
		case *corev1.Service:
			f.services[objectKey{o.Namespace, o.Name}] = o
		case *corev1.Secret:
			f.secrets[objectKey{o.Namespace, o.Name}] = o
		case *discoveryv1.EndpointSlice:
			key := objectKey{o.Namespace, o.Labels[discoveryv1.LabelServiceName]}
			f.slices[key] = append(f.slices[key], o)
		}
	}
	return f
}

func (f *files) Offline() bool                                { return true }
func (f *files) IngressClasses() []*networkingv1.IngressClass { return f.classes }
func (f *files) Namespace(name string) *corev1.Namespace      { return f.namespaces[name] }
func (f *files) Node(name string) *corev1.Node                { return f.nodes[name] }
func (f *files) Nodes() []*corev1.Node                        { return slices.Collect(maps.Values(f.nodes)) }

func (f *files) IngressClassParams(name string) *peerapi.IngressClassParams { return f.params[name] }

func (f *files) Service(namespace, name string) *corev1.Service {
	return f.services[objectKey{namespace, name}]
}

func (f *files) Secret(namespace, name string) *corev1.Secret {
	return f.secrets[objectKey{namespace, name}]
}

func (f *files) EndpointSlices(namespace, service string) []*discoveryv1.EndpointSlice {
	return f.slices[objectKey{namespace, service}]
}
