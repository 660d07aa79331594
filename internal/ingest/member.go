package ingest

import (
	"maps"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/loadline-io/loadline/model"
)

// Object is an Ingress or a Service: something that can be a member of a balancer.
type Object interface {
	metav1.Object
	runtime.Object
}

// RefOf identifies a member's object.
func RefOf(object Object) model.Ref {
	if _, isService := object.(*corev1.Service); isService {
		return model.ServiceRef(object.GetNamespace(), object.GetName())
	}
	return model.IngressRef(object.GetNamespace(), object.GetName())
}

// Classify reports whether an object is ours, and where it belongs.
func Classify(object Object, objects Objects, options Options) (Claim, bool) {
	if service, isService := object.(*corev1.Service); isService {
		return classifyService(service, objects.Offline(), options)
	}
	return classifyIngress(object.(*networkingv1.Ingress), objects, options)
}

// Version is all that a member and its class ask for at one moment. The controller
// stores the last one that it accepted as JSON, so this is a format that must stay readable.
type Version struct {
	Annotations map[string]string        `json:"annotations,omitempty"`
	Spec        networkingv1.IngressSpec `json:"spec"`
	// Service is set in place of Spec for a Service.
	Service *ServiceSpec `json:"service,omitempty"`
	Class   Class        `json:"class"`
}

// VersionOf keeps only what Loadline reads.
func VersionOf(object Object, class Class) Version {
	version := Version{Class: class, Annotations: maps.Clone(object.GetAnnotations())}
	maps.DeleteFunc(version.Annotations, func(key, _ string) bool { return !relevant(key) })
	switch o := object.(type) {
	case *networkingv1.Ingress:
		version.Spec = o.Spec
	case *corev1.Service:
		version.Service = serviceSpecOf(o)
	}
	return version
}

// Equal reports whether two versions ask for the same. It holds across being stored and read back.
func (v *Version) Equal(other *Version) bool {
	if v == other || v == nil || other == nil {
		return v == other
	}
	// The strict test is the quick one, and mostly holds.
	return maps.Equal(v.Annotations, other.Annotations) && reflect.DeepEqual(&v.Spec, &other.Spec) && reflect.DeepEqual(v.Service, other.Service) && reflect.DeepEqual(v.Class, other.Class) ||
		equality.Semantic.DeepEqual(v, other)
}

// WrittenClass returns the class that the version names itself, if any.
func (v *Version) WrittenClass() string {
	if v.Service != nil {
		return serviceClass(v.Service.LoadBalancerClass, v.Annotations)
	}
	return WrittenClass(v.Annotations, v.Spec)
}

// ClassField is where a member names its class.
func ClassField(member model.Ref) string {
	if member.Kind == model.ServiceKind {
		return "spec.loadBalancerClass"
	}
	return classField
}
