package binding

import (
	"cmp"
	"strings"

	"github.com/loadline-io/loadline/internal/peerapi"
	"github.com/loadline-io/loadline/internal/tenancy"
	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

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
