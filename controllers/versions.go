package controllers

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/loadline-io/loadline/internal/ingest"
	"github.com/loadline-io/loadline/internal/plan"
	"github.com/loadline-io/loadline/internal/records"
	"github.com/loadline-io/loadline/model"
)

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
		if err := records.Put(ctx, s.client, s.options.shelf().Version(balancer, member, seat.Held)); err != nil {
			failures = append(failures, fmt.Errorf("storing the version of %s: %w", member, err))
			continue
		}
		stored[member] = seat.Held
	}
	for member := range stored {
		if _, seated := seats[member]; seated {
			continue
		}
		if err := s.client.Delete(ctx, s.options.shelf().Version(balancer, member, nil)); client.IgnoreNotFound(err) != nil {
			failures = append(failures, fmt.Errorf("deleting the stored version of %s: %w", member, err))
			continue
		}
		delete(stored, member)
	}
	s.update(id, func(entry *storeEntry) { entry.stored = stored })
	return errors.Join(failures...)
}
