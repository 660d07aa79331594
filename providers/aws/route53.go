package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dnstypes "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/go-logr/logr"

	"github.com/loadline-io/loadline/internal/global"
	"github.com/loadline-io/loadline/model"
)

const (
	// route53Region serves Route 53 outside China and GovCloud.
	route53Region = "us-east-1"
	// quietRaces is how many batches in a row may fail as if a peer had been quicker, before that is reported.
	quietRaces     = 2
	longestSetback = 2 * time.Minute
)

// Route53Options configure NewRoute53. Credentials come from the SDK's usual sources.
type Route53Options struct {
	// Site marks the leaves that this cluster writes. No two clusters may have the same.
	Site  global.Site
	Zones []string
	// Regions give the AWS region for a site's region that is not one.
	Regions map[string]string
	// CheckByName accepts that a check of a host name sends that name as Host.
	CheckByName    bool
	CallsPerSecond float64
	// Logger hears of the failures that concern no policy.
	Logger logr.Logger
	// OnCall and SDK are as in Options.
	OnCall func(service, operation, result string)
	SDK    *sdk.Config
}

// globalDNS writes one site's part of the names that clusters share in Route 53.
type globalDNS struct {
	options     Route53Options
	client      *route53.Client
	zones       []*sharedZone
	checks      listing[dnstypes.HealthCheck]
	collections listing[dnstypes.CollectionSummary]
	verdicts    map[string]verdict
	lastPoll    time.Time
}

// sharedZone is a hosted zone that peers write too.
type sharedZone struct {
	*hostedZone
	// failure is that of the last read, which is not tried again before retry.
	failure error
	retry   time.Time
	// readNow means that this Sync read it. writable means that it doubted the health checks too, and so may write.
	readNow, writable bool
	// setbacks are by base.
	setbacks map[string]setback
	// unused says since when no record has needed a health check or a collection, by ID.
	unused    map[string]time.Time
	nextSweep time.Time
	last      zonePass
}

// zonePass is what came of comparing a zone with a config.
type zonePass struct {
	config   global.Config
	findings []model.Finding
	names    map[string]*heldName
	// quiet means that it had nothing to do, and waits for nothing.
	quiet bool
}

// setback spaces out the tries of one change.
type setback struct {
	change string
	tries  int
	retry  time.Time
	err    error
	// uses are the IDs of what was made for it.
	uses []string
}

// NewRoute53 returns the back end that serves global traffic from Route 53. It makes no call.
func NewRoute53(ctx context.Context, options Route53Options) (global.Backend, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	settings, err := Options{SDK: options.SDK}.sdkSettings(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the AWS configuration: %w", err)
	}
	settings.Region = cmp.Or(settings.Region, route53Region)
	calls := newCaller(options.CallsPerSecond, options.OnCall)
	calls.budgets[otherCalls] = newBudget(1, options.CallsPerSecond) // a burst would take what the peers need
	calls.govern(&settings)
	g := &globalDNS{options: options, client: route53.NewFromConfig(settings), verdicts: map[string]verdict{}}
	g.checks.fetch, g.collections.fetch = g.listChecks, g.listCollections
	for _, id := range distinct(convert(options.Zones, path.Base)) {
		g.zones = append(g.zones, &sharedZone{hostedZone: &hostedZone{client: g.client, id: id}, setbacks: map[string]setback{}, unused: map[string]time.Time{}})
	}
	return g, nil
}

func (o Route53Options) check() error {
	switch {
	case len(o.Zones) == 0:
		return errors.New("no hosted zone is set; pass their IDs as --aws-route53-zones")
	case o.Site.Region == "" || o.Site.Cluster == "":
		return errors.New("the site is not set; name its region and its cluster, which mark its records in Route 53")
	case !(o.CallsPerSecond > 0):
		return fmt.Errorf("%v calls a second is no pace; use a positive number", o.CallsPerSecond)
	}
	for _, region := range slices.Sorted(maps.Keys(o.Regions)) {
		if !isAWSRegion(o.Regions[region]) {
			return fmt.Errorf("--aws-route53-regions maps %s to %q, which is not an AWS region; use one such as us-east-1", region, o.Regions[region])
		}
	}
	return nil
}

// Sync implements global.Backend.
func (g *globalDNS) Sync(ctx context.Context, config global.Config) (global.Report, error) {
	var unknown error
	for _, z := range g.zones {
		z.readNow, z.writable = false, false
		if z.refresh(ctx); z.name == "" {
			// Its hosts must not go into a shorter zone meanwhile. One that is refused for good holds up no other.
			if _, refused := asRefusal(z.failure); !refused {
				return global.Report{}, z.failure
			}
			unknown = z.failure
		}
	}
	config.Kept = slices.Concat(config.Kept, g.refused(config))
	report := global.Report{Targets: map[global.TargetKey]global.TargetState{}}
	leaves := map[global.TargetKey]leaf{}
	for _, z := range filter(g.zones, func(z *sharedZone) bool { return z.name != "" }) {
		policies := filter(config.Policies, func(p global.Policy) bool { return g.isZoneOf(z, p.Host) })
		g.review(ctx, z, global.Config{Policies: policies, Entries: config.Entries, Kept: config.Kept})
		report.Findings = append(report.Findings, z.last.findings...)
		g.sweep(ctx, z, z.last.names)
		z.contested = len(policies) > 0 // peers change it
		for _, p := range policies {
			if held := z.last.names[z.baseOf(p.Host)]; held != nil && held.namespace() == p.Object.Namespace {
				for destination, l := range held.leaves {
					if key := (global.TargetKey{Host: p.Host, Destination: destination}); !z.private || leaves[key].site == "" {
						leaves[key] = l
					}
				}
			}
		}
	}
	for _, p := range config.Policies {
		switch {
		case slices.ContainsFunc(g.zones, func(z *sharedZone) bool { return g.isZoneOf(z, p.Host) }):
		case unknown != nil:
			report.Findings = append(report.Findings, findingOf(&p, unknown))
		default:
			report.Findings = append(report.Findings, model.Refuse(p.Object, model.ResourceNotFound, p.Field+".host", "no hosted zone of --aws-route53-zones holds %s; add its zone there, or use another host", p.Host))
		}
	}
	g.poll(ctx, leaves)
	for key, l := range leaves {
		report.Targets[key] = g.stateOf(l)
	}
	report.Findings = model.SortFindings(report.Findings)
	return report, ctx.Err()
}

// refused gives the objects with a host that cannot be served, so that a mistyped host does not withdraw the one that it replaces.
func (g *globalDNS) refused(config global.Config) (objects []model.Ref) {
	names := map[*sharedZone]map[string]*heldName{}
	for _, p := range config.Policies {
		zones := filter(g.zones, func(z *sharedZone) bool { return g.isZoneOf(z, p.Host) })
		if len(zones) == 0 || slices.ContainsFunc(zones, func(z *sharedZone) bool {
			if names[z] == nil {
				names[z] = z.heldNames()
			}
			e, base := &expression{Policy: &p, options: &g.options, zone: z.hostedZone}, z.baseOf(p.Host)
			return z.failure != nil || e.merge(cmp.Or(names[z][base], &heldName{sharedName: sharedName{base: base}}), config) == nil
		}) {
			objects = append(objects, p.Object)
		}
	}
	return objects
}

func (g *globalDNS) isZoneOf(z *sharedZone, host string) bool {
	return z.isLongestFor(host, convert(g.zones, func(other *sharedZone) *hostedZone { return other.hostedZone }))
}

// refresh reads the zone if that is due.
func (z *sharedZone) refresh(ctx context.Context) {
	if before := z.read; !time.Now().Before(z.retry) {
		if z.failure = z.load(ctx); z.failure != nil && ctx.Err() == nil {
			z.retry = time.Now().Add(shortKeep)
		}
		z.readNow = z.readNow || !z.read.Equal(before)
	}
}

// prepare makes sure that what this Sync writes rests on what it has read itself.
func (g *globalDNS) prepare(ctx context.Context, z *sharedZone) {
	if !z.readNow {
		z.doubted = true
		z.refresh(ctx)
	}
	z.writable, g.checks.doubted = true, true
}

// review makes a pass only if something may have changed, since most calls of Sync bring nothing new.
func (g *globalDNS) review(ctx context.Context, z *sharedZone, config global.Config) {
	if z.last.quiet && !z.readNow && z.failure == nil && reflect.DeepEqual(config, z.last.config) {
		return
	}
	findings := g.syncZone(ctx, z, config)
	config.Entries, config.Kept = maps.Clone(config.Entries), slices.Clone(config.Kept)
	z.last = zonePass{config: config, findings: findings, names: z.heldNames(), quiet: !z.writable && z.failure == nil && len(z.setbacks) == 0}
}

func (g *globalDNS) syncZone(ctx context.Context, z *sharedZone, config global.Config) (findings []model.Finding) {
	policies := config.Policies
	if z.failure != nil {
		return convert(policies, func(p global.Policy) model.Finding { return findingOf(&p, z.failure) })
	}
	names, asked := z.heldNames(), map[string][]*global.Policy{}
	for i, p := range policies {
		asked[z.baseOf(p.Host)] = append(asked[z.baseOf(p.Host)], &policies[i])
	}
	maps.DeleteFunc(z.setbacks, func(base string, _ setback) bool { return names[base] == nil && asked[base] == nil })
	for _, base := range sortedSet(slices.AppendSeq(slices.Collect(maps.Keys(names)), maps.Keys(asked))) {
		held := cmp.Or(names[base], &heldName{sharedName: sharedName{base: base}})
		found, err := g.syncName(ctx, z, held, asked[base], config)
		if errors.Is(err, errOutdated) {
			g.prepare(ctx, z)
			return g.syncZone(ctx, z, config)
		}
		findings = append(findings, found...)
	}
	return findings
}

// syncName returns no error but errOutdated. Two policies come to it only if their hosts have the same hash.
func (g *globalDNS) syncName(ctx context.Context, z *sharedZone, held *heldName, asked []*global.Policy, config global.Config) (findings []model.Finding, _ error) {
	var next *sharedName
	var author *global.Policy
	for _, p := range asked {
		e := &expression{Policy: p, options: &g.options, zone: z.hostedZone}
		if merged := e.merge(held, config); merged != nil && next == nil {
			next, author = merged, p
		}
		findings = append(findings, e.findings...)
	}
	if next == nil && !slices.ContainsFunc(asked, func(p *global.Policy) bool {
		return p.Object.Namespace == held.namespace() && p.Host == held.routing.host
	}) {
		next = held.withdrawn(g.options.Site, config.Kept)
	}
	if next == nil {
		delete(z.setbacks, held.base)
		return findings, nil
	}
	last := z.setbacks[held.base]
	if change := fmt.Sprint(convert(next.markers(), describeRouted)); last.change != change {
		last = setback{change: change}
	}
	if !time.Now().Before(last.retry) {
		switch last.err = g.write(ctx, z, held, next); {
		case errors.Is(last.err, errOutdated):
			return nil, errOutdated
		case last.err == nil:
			delete(z.setbacks, held.base)
			return findings, nil
		case author == nil:
			g.options.Logger.Error(last.err, "cannot withdraw from a name in Route 53", "host", next.routing.host, "zone", z.id)
		}
		last.retry, last.uses = time.Now().Add(min(time.Second<<min(last.tries, 10)/2, longestSetback)), next.uses()
		last.tries++
		z.setbacks[held.base] = last
	}
	if author != nil && (last.tries > quietRaces || !hasCode(last.err, "InvalidChangeBatch", "CidrCollectionAlreadyExistsException", "CidrCollectionVersionMismatchException")) {
		findings = append(findings, findingOf(author, last.err))
	}
	return findings, nil
}

// write makes what the records need, and then changes them in one batch.
func (g *globalDNS) write(ctx context.Context, z *sharedZone, held *heldName, next *sharedName) (err error) {
	if err := g.attachChecks(ctx, z, next); err != nil {
		return err
	}
	locations := next.routing.locations()
	if len(locations) == 0 || len(next.leaves) == 0 {
		locations, next.collection = nil, ""
	}
	if old, fresh := z.changesTo(next, held); len(old)+len(fresh) == 0 {
		return nil
	} else if !z.writable {
		return errOutdated
	}
	if len(locations) > 0 {
		if next.collection, err = g.provideCollection(ctx, z, locations); err != nil {
			return err
		}
	}
	// What this batch lets go of is not something that a peer has just made, so it need not wait.
	for _, id := range without(held.uses(), next.uses()) {
		z.unused[id] = time.Time{}
	}
	g.collections.doubted = g.collections.doubted || held.collection != "" && held.collection != next.collection
	old, fresh := z.changesTo(next, held)
	return z.replace(ctx, old, fresh)
}

func findingOf(p *global.Policy, err error) model.Finding {
	reason := model.ProviderUnavailable
	if r, refused := asRefusal(err); refused {
		reason = r.Reason
	} else if isRejection(err) && !isThrottle(err) {
		reason = model.ProviderRefused
	}
	finding := model.Fault(p.Object, reason, p.Field+".host", "%s cannot be kept current in Route 53: %v", p.Host, err)
	finding.Refuses = reason != model.ProviderUnavailable
	return finding
}
