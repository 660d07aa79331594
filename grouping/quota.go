package grouping

import (
	"slices"

	"github.com/loadline-io/loadline/model"
)

// ledger counts claims on one balancer's quotas.
type ledger struct {
	usage []model.Usage
	// sharers counts the members behind each keyed claim.
	sharers map[model.Claim]int
}

func newLedger(quotas []model.Quota) ledger {
	l := ledger{usage: make([]model.Usage, len(quotas)), sharers: map[model.Claim]int{}}
	for i, quota := range quotas {
		l.usage[i].Quota = quota
	}
	return l
}

func (l ledger) add(claims []model.Claim)    { l.change(claims, 1) }
func (l ledger) remove(claims []model.Claim) { l.change(claims, -1) }

func (l ledger) change(claims []model.Claim, by int) {
	for _, claim := range claims {
		if claim.Key != "" {
			before := l.sharers[claim]
			if l.sharers[claim] = before + by; before+by == 0 {
				delete(l.sharers, claim)
			} else if before > 0 {
				continue
			}
		}
		if usage := l.of(claim.Quota); usage != nil {
			usage.Used += by * claim.Count
		}
	}
}

func (l ledger) of(quota string) *model.Usage {
	for i := range l.usage {
		if l.usage[i].Name == quota {
			return &l.usage[i]
		}
	}
	return nil
}

// lacks returns a quota that exchanging old claims for new ones would overdraw, with Spare set if only its spare
// part is in the way. Taking less always works, so a balancer that is over a quota can still shrink.
func (l ledger) lacks(old, wanted []model.Claim, keepSpare bool) *model.Usage {
	if len(wanted) == 0 {
		return nil
	}
	before := slices.Clone(l.usage)
	l.remove(old)
	l.add(wanted)
	defer l.add(old)
	defer l.remove(wanted)
	for i, usage := range l.usage {
		if !keepSpare || usage.Used > usage.Limit {
			usage.Spare = 0
		}
		if usage.Used > usage.Limit-usage.Spare && usage.Used > before[i].Used {
			return new(usage)
		}
	}
	return nil
}

// overflows is a quick test that spares most calls of lacks: one of these claims alone, unshared, is too much.
func (l ledger) overflows(claims []model.Claim, keepSpare bool) bool {
	for _, claim := range claims {
		if usage := l.of(claim.Quota); usage != nil && claim.Count > 0 {
			if free := usage.Limit - usage.Used; claim.Count > free || keepSpare && claim.Count > free-usage.Spare {
				return true
			}
		}
	}
	return false
}
