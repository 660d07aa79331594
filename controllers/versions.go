package controllers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/loadline-io/loadline/internal/ingest"
	"github.com/loadline-io/loadline/internal/plan"
	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/naming"
)

// Each member's last accepted version is one ConfigMap per balancer, with these keys.
// The format must stay readable in later releases.
const (
	formatKey   = "format"
	balancerKey = "balancer"
	memberKey   = "member"
	versionKey  = "version.json"

	versionFormat = "1"
)

// loadVersions returns the stored versions by balancer name and member.
func (s *store) loadVersions(ctx context.Context) (map[string]map[model.Ref]*ingest.Version, error) {
	versions := map[string]map[model.Ref]*ingest.Version{}
	var page corev1.ConfigMapList
	for first := true; first || page.Continue != ""; first = false {
		next := client.Continue(page.Continue)
		page = corev1.ConfigMapList{}
		if err := s.live.List(ctx, &page, client.InNamespace(s.options.Namespace), client.MatchingLabels(s.labels()), client.Limit(500), next); err != nil {
			return nil, fmt.Errorf("listing stored versions: %w", err)
		}
		for _, object := range page.Items {
			member, version, err := readVersion(object.Data)
			if err != nil {
				s.options.Logger.Error(err, "passing over a stored version; its member freezes if it breaks", "configMap", object.Name)
				continue
			}
			balancer := object.Data[balancerKey]
			if versions[balancer] == nil {
				versions[balancer] = map[model.Ref]*ingest.Version{}
			}
			versions[balancer][member] = version
		}
	}
	return versions, nil
}

func readVersion(data map[string]string) (model.Ref, *ingest.Version, error) {
	if format := data[formatKey]; format != versionFormat {
		return model.Ref{}, nil, fmt.Errorf("format %q is unknown to this release", format)
	}
	member, err := model.ParseRef(data[memberKey])
	version := &ingest.Version{}
	return member, version, errors.Join(err, json.Unmarshal([]byte(data[versionKey]), version))
}

// saveVersions stores the versions that a saved record's seats hold. It comes after the save, because
// a version that differs from the stored one is how an edit is told from what is already in force.
func (s *store) saveVersions(ctx context.Context, id model.ID) error {
	return s.storeVersions(ctx, id, s.get(id).record.Seats)
}

// storeVersions leaves what fails for the next call.
func (s *store) storeVersions(ctx context.Context, id model.ID, seats map[model.Ref]plan.Seat) error {
	balancer := s.name(id)
	stored := make(map[model.Ref]*ingest.Version, len(seats))
	maps.Copy(stored, s.get(id).stored)
	var failures []error
	for member, seat := range seats {
		if seat.Held == nil || seat.Held == stored[member] {
			continue
		}
		if err := s.writeVersion(ctx, balancer, member, seat.Held); err != nil {
			failures = append(failures, fmt.Errorf("storing the version of %s: %w", member, err))
			continue
		}
		stored[member] = seat.Held
	}
	for member := range stored {
		if _, seated := seats[member]; seated {
			continue
		}
		if err := s.client.Delete(ctx, s.versionObject(balancer, member)); client.IgnoreNotFound(err) != nil {
			failures = append(failures, fmt.Errorf("deleting the stored version of %s: %w", member, err))
			continue
		}
		delete(stored, member)
	}
	s.update(id, func(entry *storeEntry) { entry.stored = stored })
	return errors.Join(failures...)
}

func (s *store) versionObject(balancer string, member model.Ref) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.options.Namespace, Name: naming.Revision(balancer, member), Labels: s.labels()}}
}

func (s *store) writeVersion(ctx context.Context, balancer string, member model.Ref, version *ingest.Version) error {
	data, err := json.Marshal(version)
	if err != nil {
		return err
	}
	object := s.versionObject(balancer, member)
	object.Data = map[string]string{formatKey: versionFormat, balancerKey: balancer, memberKey: member.String(), versionKey: string(data)}
	if err := s.client.Create(ctx, object); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return s.client.Update(ctx, object)
}
