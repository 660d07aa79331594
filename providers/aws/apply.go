package aws

import (
	"context"
	"errors"
	"fmt"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/loadline-io/loadline/providers"
)

// write is one call of Apply.
type write struct {
	*driver
	balancer *balancerState
	// live is the config before the change. The cache takes next once the change is made.
	live, next *config
}

// Apply implements providers.Driver.
func (d *driver) Apply(ctx context.Context, given providers.Step) error {
	s, ok := given.(step)
	if !ok {
		return fmt.Errorf("%s is not a step of the AWS driver", given.Summary())
	}
	state := d.state(s.id)
	state.busy.Lock()
	defer state.busy.Unlock()
	live, err := d.load(ctx, state)
	if err != nil {
		return classify(err)
	}
	next := live.clone()
	if !s.change.record(next) {
		return errOutdated
	}
	err = classify(s.change.send(ctx, write{driver: d, balancer: state, live: live, next: next}))
	switch {
	case err == nil:
		state.store(next)
	case leavesDoubt(err):
		state.raise(outdated)
	}
	return err
}

// leavesDoubt reports whether a failed write may have taken effect, or shows the cache to be wrong.
func leavesDoubt(err error) bool {
	_, refused := asRefusal(err)
	_, pending := errors.AsType[*providers.Pending](err)
	return !refused && !pending && !isThrottle(err)
}

func (x blocked) send(_ context.Context, w write) error {
	w.balancer.raise(outdated) // so that the next try sees the obstacle gone
	return &providers.Refusal{Reason: x.reason, Err: x.err}
}

// editTags adds before it removes, so that the resource is never without its marks.
func (w write) editTags(ctx context.Context, arn string, edit tagEdit) error {
	if len(edit.set) > 0 {
		if _, err := w.elb.AddTags(ctx, &elb.AddTagsInput{ResourceArns: []string{arn}, Tags: edit.set.forELB()}); err != nil {
			return err
		}
	}
	if len(edit.remove) == 0 {
		return nil
	}
	_, err := w.elb.RemoveTags(ctx, &elb.RemoveTagsInput{ResourceArns: []string{arn}, TagKeys: edit.remove})
	return err
}

// isOurs checks the tags of a resource that may have been there before our create call.
func (w write) isOurs(ctx context.Context, arn string) (bool, error) {
	tagged, err := w.readNewTags(ctx, []string{arn})
	return tagged[arn].belongTo(w.install, w.live.id), err
}

// readNewTags waits for resources that AWS does not show yet, which is no member's fault.
func (w write) readNewTags(ctx context.Context, arns []string) (map[string]tags, error) {
	tagged, err := w.readTags(ctx, arns)
	if isUnseen(err) {
		w.balancer.raise(outdated)
		return nil, &providers.Pending{Why: "AWS does not yet show what it has just made", After: consistencyDelay}
	}
	return tagged, err
}

// missed is the error for a resource of ours that the listing did not show.
func (w write) missed() error {
	w.inventory.doubted.Store(true)
	return errOutdated
}
