// Package overlay makes pods on Azure CNI Overlay reachable from a gateway's subnet.
package overlay

import (
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

// The kinds of Azure's container networking.
var (
	NodeKind      = schema.GroupVersionKind{Group: "acn.azure.com", Version: "v1alpha", Kind: "NodeNetworkConfig"}
	ExtensionKind = schema.GroupVersionKind{Group: "acn.azure.com", Version: "v1alpha1", Kind: "OverlayExtensionConfig"}
)

// Extender extends a cluster's overlay network, if it has one.
type Extender struct {
	Client    client.Client
	Namespace string
}

// Extend returns nil once the subnet can reach pods, and a *providers.Pending until then. It uses
// any extension in its namespace that covers the subnet, AGIC's included, and never deletes one.
func (e Extender) Extend(ctx context.Context, cidr string) error {
	extensions, err := e.list(ctx, ExtensionKind, client.InNamespace(e.Namespace))
	if meta.IsNoMatchError(err) {
		return nil
	} else if err != nil {
		return err
	}
	for _, extension := range extensions {
		if text(extension, "spec", "extensionIPRange") == cidr {
			return outcome(extension)
		}
	}
	nodes, err := e.list(ctx, NodeKind, client.Limit(1))
	// With Roles only, the operator makes the extension.
	if meta.IsNoMatchError(err) || apierrors.IsForbidden(err) || err == nil && len(nodes) == 0 {
		return nil
	} else if err != nil {
		return err
	}

	extension := unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"extensionIPRange": cidr}}}
	extension.SetGroupVersionKind(ExtensionKind)
	extension.SetNamespace(e.Namespace)
	extension.SetName("loadline-" + strings.NewReplacer("/", "-", ".", "-", ":", "-").Replace(cidr))
	if err := e.Client.Create(ctx, &extension); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("creating %s %s: %w", ExtensionKind.Kind, extension.GetName(), err)
	}
	return outcome(extension)
}

func (e Extender) list(ctx context.Context, kind schema.GroupVersionKind, options ...client.ListOption) ([]unstructured.Unstructured, error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := e.Client.List(ctx, &list, options...); err != nil {
		return nil, fmt.Errorf("listing %s objects: %w", kind.Kind, err)
	}
	return list.Items, nil
}

func outcome(extension unstructured.Unstructured) error {
	name := ExtensionKind.Kind + " " + extension.GetNamespace() + "/" + extension.GetName()
	switch text(extension, "status", "state") {
	case "Succeeded":
		return nil
	case "Failed":
		return &providers.Refusal{Reason: model.ProviderRefused, Err: fmt.Errorf("%s failed: %s; mend that, and delete it", name, text(extension, "status", "message"))}
	}
	return &providers.Pending{Why: name + " is not in effect yet", After: 2 * time.Second}
}

func text(object unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, path...)
	return value
}
