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

// The API groups of AWS Load Balancer Controller and of Azure's Application Gateway Ingress Controller.
var (
	ELBv2        = schema.GroupVersion{Group: "elbv2.k8s.aws", Version: "v1beta1"}
	AGICTargets  = schema.GroupVersion{Group: "appgw.ingress.k8s.io", Version: "v1"}
	AGICRewrites = schema.GroupVersion{Group: "appgw.ingress.azure.io", Version: "v1beta1"}
)

// AddToScheme registers these resources.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(ELBv2, &IngressClassParams{}, &IngressClassParamsList{}, &TargetGroupBinding{}, &TargetGroupBindingList{})
	scheme.AddKnownTypes(AGICTargets, &AzureIngressProhibitedTarget{}, &AzureIngressProhibitedTargetList{})
	scheme.AddKnownTypes(AGICRewrites, &AzureApplicationGatewayRewrite{}, &AzureApplicationGatewayRewriteList{})
	for _, group := range []schema.GroupVersion{ELBv2, AGICTargets, AGICRewrites} {
		metav1.AddToGroupVersion(scheme, group)
	}
	return nil
}
