package global

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/loadline-io/loadline/api/v1alpha1"
	"github.com/loadline-io/loadline/internal/peerapi"
	"github.com/loadline-io/loadline/model"
)

// The kinds of Loadline's own objects.
const (
	PolicyKind = "GlobalTrafficPolicy"
	EntryKind  = "GlobalServiceEntry"
)

const (
	// RevisionAnnotation gives Policy.Revision. It is not a field, so that Citrix's objects can have it.
	RevisionAnnotation = "loadline.io/revision"
	// GeneratedLabel marks an entry that Loadline made, and may change. Removing it makes the entry its owner's.
	GeneratedLabel = "loadline.io/generated"
)

// Document is one version of a policy object, of either API. It is a stored format.
type Document struct {
	Object   model.Ref                        `json:"-"`
	Revision string                           `json:"revision,omitempty"`
	Spec     v1alpha1.GlobalTrafficPolicySpec `json:"spec"`

	created time.Time
}

// Result is a site's objects, read.
type Result struct {
	Config
	// Served holds the version of each policy object that Config has: the present one, or else the last good one.
	Served map[model.Ref]Document
	// Generated are the entries that this site's Ingresses and Services call for, sorted.
	Generated []Entry
	Findings  []model.Finding
}

// Read checks the policies and entries among the objects. The zero Site generates no entry, and takes generated ones as they are.
// What an earlier call served keeps its hosts and IDs, and stands in for a version that is refused.
func Read(objects []runtime.Object, site Site, served map[model.Ref]Document) Result {
	r := Result{Config: Config{Entries: Entries{}}, Served: map[model.Ref]Document{}}
	var documents []Document
	var members local
	written := map[EntryKey]model.Ref{}
	readEntry := func(kind string, meta metav1.ObjectMeta, spec v1alpha1.GlobalServiceEntrySpec) {
		ref := model.Ref{Kind: kind, Namespace: meta.Namespace, Name: meta.Name}
		entry, findings := ReadEntry(ref, spec.Endpoint)
		// Ours wins over Citrix's of the same name, whichever comes first.
		if r.Findings = append(r.Findings, findings...); written[entry.Key].Kind != EntryKind {
			if written[entry.Key], r.Entries[entry.Key] = ref, entry; len(findings) > 0 {
				delete(r.Entries, entry.Key)
			}
		}
	}
	for _, object := range objects {
		switch o := object.(type) {
		case *v1alpha1.GlobalTrafficPolicy:
			documents = append(documents, documentOf(PolicyKind, o.ObjectMeta, o.Spec))
		case *peerapi.CitrixPolicy:
			documents = append(documents, documentOf(peerapi.CitrixPolicyKind, o.ObjectMeta, o.Spec.GlobalTrafficPolicySpec))
		case *v1alpha1.GlobalServiceEntry:
			if o.Labels[GeneratedLabel] == "" || site == (Site{}) {
				readEntry(EntryKind, o.ObjectMeta, o.Spec)
			}
		case *peerapi.CitrixEntry:
			readEntry(peerapi.CitrixEntryKind, o.ObjectMeta, o.Spec)
		case *networkingv1.Ingress:
			members.addIngress(o)
		case *corev1.Service:
			members.addService(o)
		}
	}
	r.settle(documents, served)
	r.generate(site, members, written)
	r.Findings = model.SortFindings(r.Findings)
	return r
}

func documentOf(kind string, meta metav1.ObjectMeta, spec v1alpha1.GlobalTrafficPolicySpec) Document {
	return Document{Object: model.Ref{Kind: kind, Namespace: meta.Namespace, Name: meta.Name}, Revision: meta.Annotations[RevisionAnnotation], Spec: spec, created: meta.CreationTimestamp.Time}
}

// claims says which object has each host, and each persistence ID.
type claims map[string]model.Ref

func (p *Policy) claimKeys() map[string]string {
	keys := map[string]string{".host": "the host " + p.Host}
	if p.PersistenceID != 0 {
		keys[".policy.sourceIpPersistenceId"] = fmt.Sprint("the persistence ID ", p.PersistenceID)
	}
	return keys
}

// take changes nothing if it returns findings.
func (c claims) take(policies []Policy) (findings []model.Finding) {
	own := claims{}
	for _, p := range policies {
		for field, key := range p.claimKeys() {
			refuse := func(reason model.Reason, format string, args ...any) {
				findings = append(findings, model.Refuse(p.Object, reason, p.Field+field, format, args...))
			}
			switch holder, taken := c[key]; {
			case own[key] == p.Object:
				refuse(model.InvalidSpec, "%s is used twice; use another", key)
			case taken && holder.Namespace != p.Object.Namespace && field == ".host":
				refuse(model.HostDenied, "%s belongs to namespace %s, where %s claimed it first; use another", key, holder.Namespace, holder)
			case taken && holder != p.Object:
				refuse(model.RouteConflict, "%s has %s already; use another", holder, key)
			}
			own[key] = p.Object
		}
	}
	if len(findings) == 0 {
		maps.Copy(c, own)
	}
	return findings
}

func (r *Result) settle(documents []Document, served map[model.Ref]Document) {
	// The oldest goes first, and no timestamp is newest.
	slices.SortFunc(documents, func(a, b Document) int {
		if a.created.IsZero() != b.created.IsZero() {
			return b.created.Compare(a.created)
		}
		return cmp.Or(a.created.Compare(b.created), a.Object.Compare(b.Object))
	})
	taken, lastGood := claims{}, map[model.Ref][]Policy{}
	for _, d := range documents {
		if before, found := served[d.Object]; found {
			before.Object = d.Object
			if policies, findings := before.policies(); !model.AnyRefuses(findings) && len(taken.take(policies)) == 0 {
				lastGood[d.Object], r.Served[d.Object] = policies, before
			}
		}
	}
	for _, d := range documents {
		policies, findings := d.policies()
		if !model.AnyRefuses(findings) {
			findings = append(findings, taken.take(policies)...)
		}
		switch {
		case !model.AnyRefuses(findings):
			r.Served[d.Object] = d
		case lastGood[d.Object] != nil:
			policies = lastGood[d.Object]
			findings = append(findings, model.Warn(d.Object, model.LastGoodRoutes, "", "its last good version is served until its errors are mended"))
		default:
			policies, r.Kept = nil, append(r.Kept, d.Object)
		}
		r.Policies, r.Findings = append(r.Policies, policies...), append(r.Findings, findings...)
	}
	slices.SortFunc(r.Policies, func(a, b Policy) int { return strings.Compare(a.Host, b.Host) })
}

// UnknownDestinations warns of the targets that have no entry, and so get no traffic.
func UnknownDestinations(policies []Policy, known func(*Policy, Destination) bool) (findings []model.Finding) {
	for _, p := range policies {
		for i, t := range p.Targets {
			if !known(&p, t.Destination) {
				findings = append(findings, model.Warn(p.Object, model.BackendNotFound, fmt.Sprintf("%s.policy.targets[%d].destination", p.Field, i),
					"no entry %s is known here, so it gets no traffic; check its spelling and its cluster, or write a GlobalServiceEntry", t.Destination))
			}
		}
	}
	return findings
}
