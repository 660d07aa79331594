package bench

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/loadline-io/loadline/test/cluster"
	f "github.com/loadline-io/loadline/test/fixture"
)

const (
	clusterName = "bench"
	home        = "loadline-system"
	podsPerApp  = 3
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// node is an instance, with the pod addresses that it has yet to hand out.
type node struct {
	name, providerID string
	spare            []netip.Addr
}

func (n *node) object() client.Object {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.name}, Spec: corev1.NodeSpec{ProviderID: n.providerID}}
}

// app is an Ingress with one host and one path, and its Service and pods. They all run on one node.
type app struct {
	namespace, name, group string
	node                   *node
	addresses              []string
}

func newApp(namespace, name, group string, on *node) *app {
	a := &app{namespace: namespace, name: name, group: group, node: on}
	for range podsPerApp {
		a.addPod()
	}
	return a
}

func (a *app) addPod() (address string) {
	address, a.node.spare = a.node.spare[0].String(), a.node.spare[1:]
	a.addresses = append(a.addresses, address)
	return address
}

func (a *app) id() string { return a.namespace + "/" + a.name }

func (a *app) route(path string) f.Option { return f.Prefix(a.name+".example.com", path, a.name) }

// ingress is written for AWS Load Balancer Controller.
func (a *app) ingress(more ...f.Option) *networkingv1.Ingress {
	return f.Ingress(a.id(), append([]f.Option{
		f.Class("alb"), f.ALB("group.name", a.group), f.ALB("target-type", "ip"), f.ALB("scheme", "internet-facing"), a.route("/v1"),
	}, more...)...)
}

// portableIngress suits every provider.
func (a *app) portableIngress() *networkingv1.Ingress {
	return f.Ingress(a.id(), f.Native("group", a.group), f.Native("scheme", "internet-facing"), a.route("/v1"))
}

func (a *app) endpoints() *discoveryv1.EndpointSlice {
	slice := f.Endpoints(a.id(), a.addresses...)
	for i := range slice.Endpoints {
		slice.Endpoints[i].NodeName = &a.node.name
	}
	return slice
}

// backend is all but the Ingress.
func (a *app) backend() []client.Object {
	objects := []client.Object{f.Service(a.id()), a.endpoints()}
	for i := range a.addresses {
		objects = append(objects, pod(fmt.Sprint(a.id(), "-", i), a.name))
	}
	return objects
}

// pod has the labels, annotations and environment that a real one would.
func pod(name, app string) client.Object {
	p := f.Pod(name, app, "/healthz/"+app)
	p.Labels["pod-template-hash"], p.Labels["team"] = "5d8f7c9b64", p.Namespace
	p.Annotations = map[string]string{"checksum/config": strings.Repeat("0f", 32)}
	for i := range 20 {
		p.Spec.Containers[0].Env = append(p.Spec.Containers[0].Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: strings.Repeat("x", 30)})
	}
	return p
}

func secret(namespace, name string) client.Object {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: map[string][]byte{"value": make([]byte, 2048)}}
}

// create is Cluster.Apply for many new objects.
func create(t testing.TB, kube *cluster.Cluster, objects ...client.Object) {
	t.Helper()
	var all errgroup.Group
	all.SetLimit(16)
	made := map[string]bool{"": true}
	for _, object := range objects {
		if namespace := object.GetNamespace(); !made[namespace] {
			kube.AddNamespace(t, namespace)
			made[namespace] = true
		}
		all.Go(func() error { return kube.Client.Create(t.Context(), object) })
	}
	check(t, all.Wait())
}

func startCluster(t testing.TB) *cluster.Cluster {
	t.Helper()
	kube, err := cluster.Start()
	check(t, err)
	t.Cleanup(func() { check(t, kube.Stop()) })
	kube.AddNamespace(t, home)
	return kube
}
