// Package rtt measures round trips to the resolvers that ask, and joins them with those of other sites.
package rtt

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/time/rate"

	"github.com/loadline-io/loadline/internal/global"
	"github.com/loadline-io/loadline/internal/global/monitor"
)

const (
	maxResolvers    = 4096
	probesPerSecond = 50
	probeTimeout    = time.Second
	period          = 30 * time.Second
	idleAfter       = 180 * time.Second
	// A resolver is given up after this many probes in a row with no answer.
	maxFailures = 3
)

// Options say whom to measure.
type Options struct {
	// Ranges hold the resolvers that may be measured, since a query's source can be forged.
	Ranges []netip.Prefix
	Port   uint16
	Guard  monitor.Guard
}

// Measurement is a row of a site's table, as other sites get it.
type Measurement struct {
	Resolver netip.Addr `json:"resolver"`
	// Microseconds is zero if it is not measured.
	Microseconds int64 `json:"microseconds,omitempty"`
	// Silent means that it does not answer the site's probes.
	Silent bool `json:"silent,omitempty"`
	// Asks means that it lately asked that site, which wants the others to measure it too.
	Asks bool `json:"asks,omitempty"`
}

// Trips are one resolver's, by site. They never change.
type Trips map[global.Site]time.Duration

// Table is safe for concurrent use.
type Table struct {
	options Options
	site    global.Site
	// lookup mirrors rows for queries, which take no lock.
	lookup    sync.Map
	newcomers chan netip.Addr

	mu    sync.Mutex
	rows  map[netip.Addr]*row
	sites map[global.Site]bool
}

type row struct {
	trips atomic.Pointer[Trips]
	// asked is when it last asked this site, in Unix seconds.
	asked atomic.Int64

	wanted, due time.Time
	failures    int
}

// New returns a table that measures nothing until it is Run.
func New(site global.Site, options Options) *Table {
	return &Table{options: options, site: site, newcomers: make(chan netip.Addr, 256), rows: map[netip.Addr]*row{}, sites: map[global.Site]bool{site: true}}
}

func (t *Table) allows(resolver netip.Addr) bool {
	return slices.ContainsFunc(t.options.Ranges, func(r netip.Prefix) bool { return r.Contains(resolver) }) && t.options.Guard.Check(resolver) == nil
}

// Asked notes a resolver's query, and gives what is known of it. It never waits.
func (t *Table) Asked(resolver netip.Addr) Trips {
	found, _ := t.lookup.Load(resolver)
	if r, known := found.(*row); known {
		r.asked.Store(time.Now().Unix())
		return *r.trips.Load()
	}
	if t.allows(resolver) {
		select {
		case t.newcomers <- resolver:
		default:
		}
	}
	return nil
}

// admit gives nil if there is no room, or the resolver may not be measured.
func (t *Table) admit(resolver netip.Addr) *row {
	if t.rows[resolver] == nil && len(t.rows) < maxResolvers && t.allows(resolver) {
		r := &row{}
		r.trips.Store(&Trips{})
		t.rows[resolver] = r
		t.lookup.Store(resolver, r)
	}
	return t.rows[resolver]
}

// set takes zero for no trip.
func (r *row) set(site global.Site, trip time.Duration) {
	if (*r.trips.Load())[site] == trip {
		return
	}
	trips := maps.Clone(*r.trips.Load())
	if trips[site] = trip; trip == 0 {
		delete(trips, site)
	}
	r.trips.Store(&trips)
}

func (r *row) asks(now time.Time) bool { return now.Sub(time.Unix(r.asked.Load(), 0)) < idleAfter }

// Own is this site's table, for its peers.
func (t *Table) Own() (own []Measurement) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	for resolver, r := range t.rows {
		own = append(own, Measurement{resolver, (*r.trips.Load())[t.site].Microseconds(), r.failures >= maxFailures, r.asks(now)})
	}
	return own
}

// Merge takes a peer's table. What it leaves out stays until the resolver idles out, since each of a site's replicas has its own.
func (t *Table) Merge(site global.Site, measurements []Measurement) {
	if site == t.site {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sites[site] = true
	for _, m := range measurements {
		// Only a real query keeps a row, or two sites would keep it alive for each other.
		if m.Asks && t.admit(m.Resolver) != nil {
			t.rows[m.Resolver].wanted = time.Now()
		}
		switch r := t.rows[m.Resolver]; {
		case r == nil:
		case m.Silent:
			r.set(site, 0)
		case m.Microseconds > 0 && m.Microseconds < time.Minute.Microseconds():
			r.set(site, time.Duration(m.Microseconds)*time.Microsecond)
		}
	}
}

// Hears reports whether a site's table has ever come.
func (t *Table) Hears(site global.Site) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.sites[site]
}

// Run measures until the context ends. The rate and the timeout together bound the probes in flight.
func (t *Table) Run(ctx context.Context) {
	limiter, ticker := rate.NewLimiter(probesPerSecond, probesPerSecond/5), time.NewTicker(200*time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case resolver := <-t.newcomers:
			t.mu.Lock()
			if r := t.admit(resolver); r != nil {
				r.asked.Store(time.Now().Unix())
			}
			t.mu.Unlock()
		case now := <-ticker.C:
			for _, resolver := range t.due(now, limiter) {
				go func() { t.record(resolver, t.measure(ctx, resolver)) }()
			}
		}
	}
}

// due drops the idle rows, and takes those that have waited longest, as far as the rate allows.
func (t *Table) due(now time.Time, limiter *rate.Limiter) (due []netip.Addr) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for resolver, r := range t.rows {
		if !r.asks(now) && now.Sub(r.wanted) >= idleAfter {
			delete(t.rows, resolver)
			t.lookup.Delete(resolver)
		} else if !r.due.After(now) {
			due = append(due, resolver)
		}
	}
	slices.SortFunc(due, func(a, b netip.Addr) int { return t.rows[a].due.Compare(t.rows[b].due) })
	for i, resolver := range due {
		if !limiter.AllowN(now, 1) {
			return due[:i]
		}
		t.rows[resolver].due = now.Add(period)
	}
	return due
}

func (t *Table) record(resolver netip.Addr, trip time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch r := t.rows[resolver]; {
	case r == nil:
	case trip == 0:
		if r.failures++; r.failures >= maxFailures {
			r.set(t.site, 0)
		}
	default:
		// Smoothing keeps one slow reply from moving a resolver's clients.
		if before, known := (*r.trips.Load())[t.site]; known {
			trip = (3*before + trip) / 4
		}
		r.failures = 0
		r.set(t.site, max(trip, time.Microsecond))
	}
}

// measure times a query that needs no recursion, where a refusal does as well as an answer, or else a TCP handshake. It gives zero for neither.
func (t *Table) measure(ctx context.Context, resolver netip.Addr) time.Duration {
	address, dialer := netip.AddrPortFrom(resolver, t.options.Port).String(), t.options.Guard.Dialer()
	dialer.Timeout = probeTimeout
	query := new(dns.Msg).SetQuestion(".", dns.TypeSOA)
	query.RecursionDesired = false
	if _, trip, err := (&dns.Client{Dialer: dialer, Timeout: probeTimeout}).ExchangeContext(ctx, query, address); err == nil {
		return max(trip, 1)
	}
	start := time.Now()
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return 0
	}
	defer conn.Close()
	return max(time.Since(start), 1)
}
