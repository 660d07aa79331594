// Package peerapi holds the custom resources of other controllers, as far as Loadline reads them.
//
// +kubebuilder:object:generate=true
// +kubebuilder:skip
package peerapi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ELBv2 is the API group of AWS Load Balancer Controller.
var ELBv2 = schema.GroupVersion{Group: "elbv2.k8s.aws", Version: "v1beta1"}

// AddToScheme registers these resources.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(ELBv2, &IngressClassParams{}, &IngressClassParamsList{})
	metav1.AddToGroupVersion(scheme, ELBv2)
	return nil
}
