package controllers

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/loadline-io/loadline/api/v1alpha1"
	"github.com/loadline-io/loadline/model"
)

const longestMessage = 1000

// events uses the core events API, since the newer one merges events that differ only in their message.
type events struct {
	recorder record.EventRecorder
}

func newEvents(mgr manager.Manager) (*events, func(), error) {
	core, err := typedcorev1.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, nil, err
	}
	// Findings are sent once each, so the usual guard against repeats can be loose.
	broadcaster := record.NewBroadcaster(record.WithCorrelatorOptions(record.CorrelatorOptions{BurstSize: 100, QPS: 0.1}))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: core.Events("")})
	return &events{broadcaster.NewRecorder(mgr.GetScheme(), corev1.EventSource{Component: "loadline"})}, broadcaster.Shutdown, nil
}

func (e *events) finding(object runtime.Object, finding model.Finding) {
	e.recorder.Event(object, corev1.EventTypeWarning, string(finding.Reason), truncate(finding.Text(), longestMessage))
}

func (e *events) synced(member runtime.Object, balancer string) {
	e.recorder.Event(member, corev1.EventTypeNormal, "Synced", "its routes are live on balancer "+balancer)
}

func (e *events) addressChanged(member runtime.Object, address string) {
	e.recorder.Event(member, corev1.EventTypeNormal, "AddressChanged", "its address is now "+address+"; point DNS at that")
}

func (e *events) takenOver(member runtime.Object, balancer string) {
	e.recorder.Event(member, corev1.EventTypeNormal, "TakenOver", "its load balancer is now Loadline's, as balancer "+balancer)
}

func (e *events) driftCorrected(balancer *v1alpha1.Balancer, uid types.UID) {
	balancer.UID = uid
	e.recorder.Event(balancer, corev1.EventTypeWarning, "DriftCorrected", "someone else changed or deleted its resources, and they are being restored")
}

func truncate(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}
