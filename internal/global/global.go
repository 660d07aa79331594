// Package global decides where a DNS name leads, across clusters. It is pure: back ends probe, and answer.
package global

import (
	"cmp"
	"context"
	"net/netip"
	"strings"

	"github.com/loadline-io/loadline/model"
)

// Site is one cluster.
type Site struct{ Region, Cluster string }

// String gives REGION.CLUSTER, which ends the names of its destinations.
func (s Site) String() string { return s.Region + "." + s.Cluster }

// Destination names an entry. By convention it is SERVICE.NAMESPACE.REGION.CLUSTER.
type Destination string

// Parts are empty for a name that does not follow the convention.
func (d Destination) Parts() (service, namespace string, site Site) {
	if parts := strings.SplitN(string(d), ".", 4); len(parts) == 4 {
		return parts[0], parts[1], Site{Region: parts[2], Cluster: parts[3]}
	}
	return "", "", Site{}
}

// Site is where the destination is.
func (d Destination) Site() Site {
	_, _, site := d.Parts()
	return site
}

// Method is a way to share traffic.
type Method string

// The methods. The last three can also choose within a group of the first three.
const (
	LocalFirst      Method = "LOCAL-FIRST"
	Canary          Method = "CANARY"
	Failover        Method = "FAILOVER"
	RoundRobin      Method = "ROUNDROBIN"
	RTT             Method = "RTT"
	StaticProximity Method = "STATICPROXIMITY"
)

// Policy is one host of a policy object, checked and with its defaults.
type Policy struct {
	Object model.Ref
	// Field is the host's place in the object, such as spec.hosts[0].
	Field string
	// Revision is the user's own count of edits, by which clusters tell the newer of two versions.
	Revision int64
	// Host and IngressHost are in lower case, without a final dot. Either may be a wildcard.
	Host, IngressHost string
	Method            Method
	// Within chooses among equals: it is Method itself for the last three.
	Within Method
	// PersistenceID is zero for none.
	PersistenceID                    int32
	MultipleAddresses, EmptyWhenDown bool
	IPv4, IPv6                       bool
	TTL                              uint32
	Targets                          []Target
	Monitors                         []Monitor
}

// Target is a destination as one policy weighs it.
type Target struct {
	Destination Destination
	// Weight is zero for a drained target.
	Weight int32
	// Canary means that Weight is a percentage of all traffic.
	Canary bool
	Backup bool
	// Range holds its local clients. It is not valid if it has none.
	Range netip.Prefix
}

// Monitor is a probe that a target must pass.
type Monitor struct {
	// Protocol is TCP, HTTP or HTTPS.
	Protocol model.Protocol
	// Port is the monitor's own, and may be zero. See PortOf.
	Port, DefaultPort int32
	// Host is for the Host header, and ServerName is empty to send no SNI.
	Host, ServerName string
	// Path may hold a query.
	Path    string
	Codes   []model.CodeRange
	Headers []Header
}

// Header is one of a monitor's.
type Header struct{ Name, Value string }

// PortOf gives the port to probe.
func (m Monitor) PortOf(entry Entry) int32 {
	for _, port := range []int32{m.Port, entry.MonitorPort} {
		if port != 0 {
			return port
		}
	}
	return m.DefaultPort
}

// EntryKey identifies an entry. One namespace's cannot stand in for another's.
type EntryKey struct {
	Namespace string
	Name      Destination
}

// Entry says where a destination is reached: at addresses, or at a host name.
type Entry struct {
	Key         EntryKey
	IPv4, IPv6  netip.Addr
	Hostname    string
	MonitorPort int32
}

// Addresses lists what it has, as text.
func (e Entry) Addresses() (all []string) {
	for _, address := range []netip.Addr{e.IPv4, e.IPv6} {
		if address.IsValid() {
			all = append(all, address.String())
		}
	}
	if e.Hostname != "" {
		all = append(all, e.Hostname)
	}
	return all
}

// Entries are the known ones.
type Entries map[EntryKey]Entry

// Find looks in the policy's namespace, and then in the one that the destination names.
func (e Entries) Find(policy *Policy, destination Destination) (Entry, bool) {
	for _, key := range policy.keysOf(destination) {
		if entry, found := e[key]; found {
			return entry, true
		}
	}
	return Entry{}, false
}

func (p *Policy) keysOf(destination Destination) [2]EntryKey {
	_, namespace, _ := destination.Parts()
	return [2]EntryKey{{p.Object.Namespace, destination}, {cmp.Or(namespace, p.Object.Namespace), destination}}
}

// Config is all that one site's own objects say.
type Config struct {
	// Policies are sorted by host, and no two have the same.
	Policies []Policy
	// Entries are the written ones, and those generated for this site.
	Entries Entries
	// Kept are the policy objects that exist and are not served. A back end leaves what it has of theirs as it is.
	Kept []model.Ref
}

// Backend answers for a site's policies, by itself or through a managed service.
type Backend interface {
	// Sync makes the config current, and says how things stand. It is called after each change
	// and about once a second, one call at a time, so it calls out only when something is due.
	// One host's trouble is a finding, and holds up no other.
	Sync(context.Context, Config) (Report, error)
}

// Report is a back end's view.
type Report struct {
	// Findings hold what it cannot express or do. One that refuses means that its host is not served as written.
	Findings []model.Finding
	// Targets holds those that it knows an entry for, its peers' included.
	Targets map[TargetKey]TargetState
}

// TargetKey is one target of one host.
type TargetKey struct {
	Host        string
	Destination Destination
}

// Health is a target's, by its monitors.
type Health string

// A target with no monitor is Up, and one that awaits its first result is Unknown.
const (
	Up      Health = "Up"
	Down    Health = "Down"
	Unknown Health = "Unknown"
)

// TargetState is what a back end knows of a target.
type TargetState struct {
	Addresses []string
	Health    Health
	// Reason says why it is not up, in words that stay the same from one probe to the next.
	Reason string
}

// Memory keeps small, named records over a restart. A site's replicas share it. It is not fit for keys.
type Memory interface {
	Load(context.Context) (map[string][]byte, error)
	// Save with no data deletes the record.
	Save(ctx context.Context, name string, data []byte) error
}
