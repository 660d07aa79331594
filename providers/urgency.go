package providers

import "context"

// Urgency says whose call goes first when a provider's rate limit is reached.
type Urgency int

// From the least urgent. A call is an Edit unless its context says otherwise.
const (
	// Resync looks again at what nobody has changed, as after a restart.
	Resync Urgency = iota - 1
	Edit
	Endpoints
)

type urgencyKey struct{}

// WithUrgency marks the calls that are made with a context.
func WithUrgency(ctx context.Context, urgency Urgency) context.Context {
	return context.WithValue(ctx, urgencyKey{}, urgency)
}

// UrgencyOf returns a context's mark.
func UrgencyOf(ctx context.Context) Urgency {
	urgency, _ := ctx.Value(urgencyKey{}).(Urgency)
	return urgency
}
