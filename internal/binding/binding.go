// Package binding reads TargetGroupBindings. It is pure.
package binding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/loadline-io/loadline/internal/peerapi"
	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

// These annotations are stored formats.
const (
	// TargetsAnnotation lists the targets that this cluster has put into a group that others share.
	TargetsAnnotation = "loadline.io/targets"
	// BoundAnnotation holds the group that a binding fills, as it named it then.
	BoundAnnotation = "loadline.io/bound"
)

// Ref identifies a binding.
func Ref(namespace, name string) model.Ref {
	return model.Ref{Kind: "TargetGroupBinding", Namespace: namespace, Name: name}
}

// named is the group in a binding's spec.
func named(object *peerapi.TargetGroupBinding) string {
	return cmp.Or(object.Spec.TargetGroupARN, object.Spec.TargetGroupName)
}

// Reference says which group is a binding's. That cannot change, as under AWS Load Balancer Controller.
func Reference(object *peerapi.TargetGroupBinding) providers.GroupReference {
	spec := object.Spec
	return providers.GroupReference{ARNOrName: cmp.Or(object.Annotations[BoundAnnotation], named(object)), Role: spec.IAMRoleARNToAssume, ExternalID: spec.AssumeRoleExternalID}
}

// GroupField is where it does so.
func GroupField(object *peerapi.TargetGroupBinding) string {
	if object.Spec.TargetGroupARN == "" && object.Spec.TargetGroupName != "" {
		return "spec.targetGroupName"
	}
	return "spec.targetGroupARN"
}

// GroupName gives the same for a group's ARN and for its name.
func GroupName(arnOrName string) string {
	if parts := strings.Split(arnOrName, "/"); len(parts) == 3 {
		return parts[1]
	}
	return arnOrName
}

// MadeByLBC holds for a binding that AWS Load Balancer Controller made for an Ingress or a Service.
func MadeByLBC(object *peerapi.TargetGroupBinding) bool {
	for key := range object.Labels {
		if strings.HasPrefix(key, "ingress.k8s.aws/stack") || strings.HasPrefix(key, "service.k8s.aws/stack") {
			return true
		}
	}
	return false
}

// TargetNames spells a backend's targets as providers.Binding.Ours does.
func TargetNames(backend model.Backend) (names []string) {
	for _, target := range backend.Targets {
		id := target.Address.String()
		if backend.TargetType == model.InstanceTargets {
			id = target.ProviderID[strings.LastIndex(target.ProviderID, "/")+1:]
		}
		names = append(names, fmt.Sprintf("%s:%d", id, target.Port))
	}
	slices.Sort(names)
	return names
}
