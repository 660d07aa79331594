package grouping

import "github.com/loadline-io/loadline/model"

// ledger counts claims on one balancer's quotas.
type ledger struct {
	used map[string]int
	// sharers counts the members behind each keyed claim.
	sharers map[model.Claim]int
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

// swap exchanges old claims for new ones, unless that takes more of a quota than there is.
// Taking less always works, so a balancer that is over a quota can still shrink.
func (l ledger) swap(old, wanted []model.Claim, quotas []model.Quota) (short model.Usage, fits bool) {
	before := l.usage(quotas)
	l.remove(old)
	l.add(wanted)
	for i, after := range l.usage(quotas) {
		if after.Used > after.Limit && after.Used > before[i].Used {
			l.remove(wanted)
			l.add(old)
			return after, false
		}
	}
	return model.Usage{}, true
}

func (l ledger) usage(quotas []model.Quota) []model.Usage {
	usage := make([]model.Usage, len(quotas))
	for i, quota := range quotas {
		usage[i] = model.Usage{Quota: quota, Used: l.used[quota.Name]}
	}
	return usage
}

// admit refuses the members that do not fit. What is serving keeps its room, then edits
// take theirs, and then newcomers, oldest first. members[i] belongs to in.Candidates[i].
func admit(in Input, members []model.Member, settings model.Settings) ([]model.Usage, []model.Finding) {
	books := ledger{used: map[string]int{}, sharers: map[model.Claim]int{}}
	cost, quotas := in.Capabilities.Cost, in.Capabilities.Quotas
	held := make([][]model.Claim, len(members))
	var edits, newcomers []int
	for i, candidate := range in.Candidates {
		switch {
		case !candidate.Serving:
			newcomers = append(newcomers, i)
		case candidate.Unchanged || candidate.Held == nil:
			books.add(cost(members[i]))
		default:
			held[i], edits = cost(placed(*candidate.Held, settings)), append(edits, i)
			books.add(held[i])
		}
	}
	var findings []model.Finding
	for _, i := range append(edits, newcomers...) {
		if short, fits := books.swap(held[i], cost(members[i]), quotas); !fits {
			findings = append(findings, model.Refuse(members[i].Ref, model.QuotaExceeded, "spec.rules",
				"with it the balancer would need %d %s, and the limit is %d; use another group, or make room in this one", short.Used, short.Name, short.Limit))
		}
	}
	return books.usage(quotas), findings
}
