package grouping

import "github.com/loadline-io/loadline/model"

// ledger counts claims on one balancer's quotas.
type ledger struct {
	quotas []model.Quota
	used   map[string]int
	// sharers counts the members behind each keyed claim.
	sharers map[model.Claim]int
}

func newLedger(quotas []model.Quota) ledger {
	return ledger{quotas: quotas, used: map[string]int{}, sharers: map[model.Claim]int{}}
}

func (l ledger) add(claims []model.Claim)    { l.change(claims, 1) }
func (l ledger) remove(claims []model.Claim) { l.change(claims, -1) }

func (l ledger) change(claims []model.Claim, by int) {
	for _, claim := range claims {
		if claim.Key != "" {
			before := l.sharers[claim]
			if l.sharers[claim] += by; before > 0 && l.sharers[claim] > 0 {
				continue
			}
		}
		l.used[claim.Quota] += by * claim.Count
	}
}

// lacks returns a quota that exchanging old claims for new ones would overdraw, with Spare set if only its spare
// part is in the way. Taking less always works, so a balancer that is over a quota can still shrink.
func (l ledger) lacks(old, wanted []model.Claim, keepSpare bool) *model.Usage {
	before := l.usage()
	l.remove(old)
	l.add(wanted)
	after := l.usage()
	l.remove(wanted)
	l.add(old)
	for i, usage := range after {
		if !keepSpare || usage.Used > usage.Limit {
			usage.Spare = 0
		}
		if usage.Used > usage.Limit-usage.Spare && usage.Used > before[i].Used {
			return &usage
		}
	}
	return nil
}

func (l ledger) usage() []model.Usage {
	usage := make([]model.Usage, len(l.quotas))
	for i, quota := range l.quotas {
		usage[i] = model.Usage{Quota: quota, Used: l.used[quota.Name]}
	}
	return usage
}
