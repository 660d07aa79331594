package controllers

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/loadline-io/loadline/internal/plan"
	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

const (
	firstRetry   = 5 * time.Second
	slowestRetry = 10 * time.Minute
	// versionsKept is room for a member's present version and its last good one, and a little more.
	versionsKept = 4
)

// refusals holds the versions that the provider would not take. Each is tried
// again after its own growing delay, and an edit is tried at once.
type refusals map[model.Ref]map[plan.Fingerprint]*refusal

type refusal struct {
	finding model.Finding
	delay   time.Duration
	// retryAt is zero while the version is being tried again.
	retryAt time.Time
}

// add reports whether the version was being tried until now.
func (r *refusals) add(version plan.Fingerprint, finding model.Finding, now time.Time) bool {
	if *r == nil {
		*r = refusals{}
	}
	versions := (*r)[finding.Object]
	if versions == nil || versions[version] == nil && len(versions) >= versionsKept {
		versions = map[plan.Fingerprint]*refusal{}
		(*r)[finding.Object] = versions
	}
	before := cmp.Or(versions[version], &refusal{delay: firstRetry / 2})
	if !before.retryAt.IsZero() {
		return false
	}
	delay := min(2*before.delay, slowestRetry)
	versions[version] = &refusal{finding: finding, delay: delay, retryAt: now.Add(wait.Jitter(delay, 0.2))}
	return true
}

func (r *refusals) expire(now time.Time) {
	for _, versions := range *r {
		for _, refused := range versions {
			if !refused.retryAt.After(now) {
				refused.retryAt = time.Time{}
			}
		}
	}
}

func (r *refusals) active() plan.Refusals {
	active := plan.Refusals{}
	for ref, versions := range *r {
		active[ref] = map[plan.Fingerprint]model.Finding{}
		for version, refused := range versions {
			if !refused.retryAt.IsZero() {
				active[ref][version] = refused.finding
			}
		}
	}
	return active
}

func (r *refusals) nextRetry() (next time.Time, found bool) {
	for _, versions := range *r {
		for _, refused := range versions {
			if at := refused.retryAt; !at.IsZero() && (!found || at.Before(next)) {
				next, found = at, true
			}
		}
	}
	return next, found
}

func providerFinding(object model.Ref, field string, err error) model.Finding {
	reason := model.ProviderUnavailable
	if refused, ok := errors.AsType[*providers.Refusal](err); ok {
		reason = cmp.Or(refused.Reason, model.ProviderRefused)
	}
	return model.Refuse(object, reason, field, "%v", err)
}

// eachError splits joined errors, since each backend can fail by itself.
func eachError(err error) (all []error) {
	joined, several := err.(interface{ Unwrap() []error })
	if !several {
		return []error{err}
	}
	for _, one := range joined.Unwrap() {
		all = append(all, eachError(one)...)
	}
	return all
}

func refusalsIn(err error) (found []*providers.Refusal) {
	for _, one := range eachError(err) {
		if refusal, refused := errors.AsType[*providers.Refusal](one); refused {
			found = append(found, refusal)
		}
	}
	return found
}

// withoutRefusals keeps the errors that another try may mend.
func withoutRefusals(err error) error {
	return errors.Join(slices.DeleteFunc(eachError(err), func(one error) bool { return len(refusalsIn(one)) > 0 })...)
}
