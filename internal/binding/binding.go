// Package binding reads TargetGroupBindings. It is pure.
package binding

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/loadline-io/loadline/internal/ingest"
	"github.com/loadline-io/loadline/internal/peerapi"
	"github.com/loadline-io/loadline/internal/tenancy"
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

// Named is the group in a binding's spec.
func Named(object *peerapi.TargetGroupBinding) string {
	return cmp.Or(object.Spec.TargetGroupARN, object.Spec.TargetGroupName)
}

// Reference says which group is a binding's. That cannot change, as under AWS Load Balancer Controller.
func Reference(object *peerapi.TargetGroupBinding) providers.GroupReference {
	spec := object.Spec
	return providers.GroupReference{ARNOrName: cmp.Or(object.Annotations[BoundAnnotation], Named(object)), Role: spec.IAMRoleARNToAssume, ExternalID: spec.AssumeRoleExternalID}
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

// Admit returns the finding that keeps a binding off its group, if one does. The rivals are all bindings of that group.
func Admit(object *peerapi.TargetGroupBinding, group providers.ExternalGroup, rivals []*peerapi.TargetGroupBinding, rules tenancy.Options) []model.Finding {
	refuse := func(reason model.Reason, format string, args ...any) []model.Finding {
		return []model.Finding{model.Refuse(Ref(object.Namespace, object.Name), reason, GroupField(object), format, args...)}
	}
	switch {
	case group.Managed:
		return refuse(model.AccessDenied, "Loadline keeps the targets of that group for an Ingress or a Service; bind a group of your own")
	case group.MadeFor != "" && group.MadeFor != object.Namespace:
		return refuse(model.AccessDenied, "that group was made for namespace %s; bind a group of your own", group.MadeFor)
	case group.MadeFor == "" && !rules.AllowsTargetGroup(group.ARNOrName) && !rules.AllowsTargetGroup(GroupName(group.ARNOrName)):
		return refuse(model.AccessDenied, "the target group %s is not in --allowed-target-groups; ask an admin", group.ARNOrName)
	}
	for _, rival := range rivals {
		older := cmp.Or(unbound(rival)-unbound(object), rival.CreationTimestamp.Compare(object.CreationTimestamp.Time), strings.Compare(rival.Namespace, object.Namespace), strings.Compare(rival.Name, object.Name)) < 0
		// Sharing a group is its first binding's to allow.
		if older && (!rival.Spec.MultiCluster || !object.Spec.MultiCluster) {
			return refuse(model.RouteConflict, "%s binds that group already; bind another, or set multiClusterTargetGroup on both", Ref(rival.Namespace, rival.Name))
		}
	}
	return nil
}

func unbound(object *peerapi.TargetGroupBinding) int {
	if object.Annotations[BoundAnnotation] == "" {
		return 1
	}
	return 0
}

// Read gives a binding's present targets. If a finding refuses it, the group is to stay as it is.
func Read(object *peerapi.TargetGroupBinding, group providers.ExternalGroup, objects ingest.Objects) (providers.Binding, []model.Finding) {
	spec, ref := object.Spec, Ref(object.Namespace, object.Name)
	read := providers.Binding{
		Group: group, Shared: spec.MultiCluster, Ours: strings.Fields(object.Annotations[TargetsAnnotation]),
		Backend: model.Backend{
			Key: model.BackendKey{Owner: ref, Service: spec.ServiceRef.Name}, TargetType: group.TargetType, IPv6: group.IPv6,
			Fields: map[model.BackendSetting]string{model.BackendItself: "spec.serviceRef"},
		},
	}
	var findings []model.Finding
	refuse := func(field, format string, args ...any) {
		findings = append(findings, model.Refuse(ref, model.InvalidSpec, field, format, args...))
	}
	if wanted := model.TargetType(spec.TargetType); wanted != "" && wanted != group.TargetType || group.TargetType != model.IPTargets && group.TargetType != model.InstanceTargets {
		refuse("spec.targetType", "the group takes targets of type %s; use a group of type ip or instance, and name that type or none", group.TargetType)
	}
	if bound := Reference(object).ARNOrName; bound != Named(object) {
		findings = append(findings, model.Fault(ref, model.InvalidSpec, GroupField(object), "it cannot change, so %s keeps its targets; make a new binding, and delete this one", bound))
	}
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(spec.NodeSelector, &metav1.LabelSelector{}))
	if err != nil {
		refuse("spec.nodeSelector", "%v; mend the selector", err)
		return read, findings
	}
	read.Admissions = admissionsOf(spec.Networking, refuse)

	switch port, found := servicePort(objects.Service(ref.Namespace, spec.ServiceRef.Name), spec.ServiceRef.Port.IntOrString); {
	case !found:
		findings = append(findings, model.Fault(ref, model.BackendNotFound, "spec.serviceRef",
			"there is no Service %s with the port %s, so the group has no targets; create it, or name another", spec.ServiceRef.Name, spec.ServiceRef.Port.String()))
	case group.TargetType == model.InstanceTargets && port.NodePort == 0:
		refuse("spec.serviceRef", "instance targets need a node port; make the Service a NodePort, or use a group of type ip")
	default:
		read.Backend.Key.Port, read.Backend.PortName = port.Port, port.Name
		if read.Backend.Targets, read.Backend.Unresolved = ingest.Targets(read.Backend, someNodes{objects, selector}); read.Backend.Unresolved {
			refuse("spec.targetType", "the controller may not read Nodes; let it, or use a group of type ip")
		}
	}
	return read, findings
}

func servicePort(service *corev1.Service, wanted intstr.IntOrString) (corev1.ServicePort, bool) {
	if service != nil {
		for _, port := range service.Spec.Ports {
			if wanted.Type == intstr.String && port.Name == wanted.StrVal || port.Port == int32(wanted.IntValue()) { //nolint:gosec // a port has 16 bits
				return port, true
			}
		}
	}
	return corev1.ServicePort{}, false
}

func admissionsOf(networking *peerapi.BindingNetworking, refuse func(field, format string, args ...any)) (admissions []providers.Admission) {
	if networking == nil {
		return nil
	}
	for i, rule := range networking.Ingress {
		ports := rule.Ports
		if len(ports) == 0 {
			ports = []peerapi.BindingPort{{}}
		}
		for j, peer := range rule.From {
			source := sourceOf(peer)
			if source == "" {
				refuse(fmt.Sprintf("spec.networking.ingress[%d].from[%d]", i, j), "give ipBlock.cidr, such as 10.0.0.0/16, or securityGroup.groupID, such as sg-0abc")
			}
			for _, port := range ports {
				admission := providers.Admission{Source: source, UDP: port.Protocol == corev1.ProtocolUDP, Port: providers.EveryPort}
				if port.Port != nil {
					admission.Port = port.Port.IntVal // zero for a name, which is then each target's own port
					if port.Port.Type == intstr.Int && (admission.Port < 1 || admission.Port > math.MaxUint16) {
						refuse(fmt.Sprintf("spec.networking.ingress[%d].ports", i), "%d is no port; use 1 to 65535", admission.Port)
					}
				}
				admissions = append(admissions, admission)
			}
		}
	}
	return admissions
}

func sourceOf(peer peerapi.BindingPeer) string {
	if peer.SecurityGroup != nil && strings.HasPrefix(peer.SecurityGroup.GroupID, "sg-") && !strings.Contains(peer.SecurityGroup.GroupID, "/") {
		return peer.SecurityGroup.GroupID
	}
	if prefix, err := netip.ParsePrefix(cmp.Or(peer.IPBlock, &peerapi.IPBlock{}).CIDR); err == nil {
		return prefix.Masked().String()
	}
	return ""
}

type someNodes struct {
	ingest.Objects
	selector labels.Selector
}

func (s someNodes) Nodes() []*corev1.Node {
	return slices.DeleteFunc(slices.Clone(s.Objects.Nodes()), func(node *corev1.Node) bool { return !s.selector.Matches(labels.Set(node.Labels)) })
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
