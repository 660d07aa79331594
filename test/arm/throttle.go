package arm

import (
	"net/http"
	"time"

	"golang.org/x/time/rate"
)

type throttle struct {
	reads, writes, deletes *rate.Limiter
	until                  time.Time
}

func newThrottle() throttle {
	return throttle{reads: rate.NewLimiter(25, 250), writes: rate.NewLimiter(10, 200), deletes: rate.NewLimiter(10, 200)}
}

// admit returns how long the caller must wait, if it must.
func (t *throttle) admit(method string, fault Fault, limited bool) time.Duration {
	bucket := t.writes
	switch method {
	case http.MethodGet:
		bucket = t.reads
	case http.MethodDelete:
		bucket = t.deletes
	}
	wait := max(time.Until(t.until), fault.RetryAfter)
	if wait == 0 && limited && !bucket.Allow() {
		wait = time.Second
	}
	t.until = time.Now().Add(wait)
	return wait
}
