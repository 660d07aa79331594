package azure

import (
	"bytes"
	"compress/zlib"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/naming"
)

const (
	maxTags       = 50
	tagLength     = 256
	recordVersion = "v1"
	maxRecordSize = 1 << 20
)

// record says what an install owns on a gateway, whose children cannot have tags. It is kept in the
// gateway's tags: loadline-HASH holds "v1 PARTS CLUSTER/INSTALL", and loadline-HASH-1 onwards hold
// the record as JSON, through zlib and base64. Live gateways depend on every detail of this.
type record struct {
	Install  string `json:"install"`
	Cluster  string `json:"cluster"`
	Balancer string `json:"balancer"`
	Created  bool   `json:"created,omitempty"`
	// Members are sorted. A path rule's name says which of them it serves.
	Members []memberRecord `json:"members,omitempty"`
	Sites   []siteRecord   `json:"sites,omitempty"`
	// Others are digests of the keys of the children that no member or site implies.
	Others []string `json:"others,omitempty"`
}

type memberRecord struct {
	// Ref is empty for the balancer itself.
	Ref      string          `json:"r"`
	Profile  string          `json:"p,omitempty"`
	Backends []backendRecord `json:"b,omitempty"`
}

// backendRecord implies a pool, settings and a probe.
type backendRecord struct {
	Service    string `json:"s"`
	Port       int32  `json:"p"`
	TargetPort int32  `json:"t"`
}

// siteRecord implies a listener, its rule and perhaps a path map. It counts members from 1.
type siteRecord struct {
	// Digest is that of the name that they share.
	Digest      string `json:"d"`
	PathMap     bool   `json:"m,omitempty"`
	Default     int    `json:"o,omitempty"`
	Origin      origin `json:"f,omitempty"`
	Certificate int    `json:"c,omitempty"`
}

func digest(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:4])
}

func (r *record) install() model.Install { return model.Install{Name: r.Install, Cluster: r.Cluster} }

// compressors are reused, since each holds 800 KB of tables.
var compressors = sync.Pool{New: func() any { return zlib.NewWriter(nil) }}

func (r *record) tags() map[string]string {
	var packed bytes.Buffer
	writer := compressors.Get().(*zlib.Writer)
	defer compressors.Put(writer)
	writer.Reset(&packed)
	_, _ = writer.Write(encode(r)) // a buffer cannot fail
	_ = writer.Close()
	head, tags := naming.AzureTag(r.install()), map[string]string{}
	for part := range slices.Chunk([]byte(base64.RawURLEncoding.EncodeToString(packed.Bytes())), tagLength) {
		tags[head+"-"+strconv.Itoa(len(tags)+1)] = string(part)
	}
	summary := fmt.Sprintf("%s %d %s/%s", recordVersion, len(tags), r.Cluster, r.Install)
	tags[head] = summary[:min(len(summary), tagLength)]
	return tags
}

var recordTag = regexp.MustCompile(`^(loadline-[0-9a-f]{10})(-\d+)?$`)

// headOf returns the first tag of the record that this tag is part of, if any.
func headOf(tag string) string {
	if match := recordTag.FindStringSubmatch(strings.ToLower(tag)); match != nil {
		return match[1]
	}
	return ""
}

// readRecord returns nil only if none of the record's tags is there.
func readRecord(tags map[string]string, head string) (*record, error) {
	own := map[string]string{}
	for name, value := range tags {
		if headOf(name) == head {
			own[strings.ToLower(name)] = value
		}
	}
	if len(own) == 0 {
		return nil, nil
	}
	r, err := unpackRecord(own, head)
	if err != nil {
		return nil, fmt.Errorf("the tags %s*, which say what Loadline owns, cannot be read (%w); restore them, for example from the resource's change history", head, err)
	}
	return r, nil
}

func unpackRecord(tags map[string]string, head string) (*record, error) {
	var version, text string
	var parts int
	if _, err := fmt.Sscan(tags[head], &version, &parts); err != nil {
		return nil, errors.New("the first is missing or malformed")
	}
	if version != recordVersion {
		return nil, fmt.Errorf("their format is %s, and this release knows %s", version, recordVersion)
	}
	for i := range min(parts, maxTags) {
		text += tags[head+"-"+strconv.Itoa(i+1)]
	}
	reader, err := zlib.NewReader(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(text)))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(reader, maxRecordSize))
	if err != nil {
		return nil, err
	}
	r := &record{}
	if err := json.Unmarshal(data, r); err != nil {
		return nil, err
	}
	return r, r.validate(head)
}

func (r *record) validate(head string) error {
	if naming.AzureTag(r.install()) != head {
		return errors.New("they are another install's")
	}
	for _, member := range r.Members {
		if _, err := model.ParseRef(member.Ref); err != nil && member.Ref != "" {
			return err
		}
	}
	for _, site := range r.Sites {
		if min(site.Default, site.Certificate) < 0 || max(site.Default, site.Certificate) > len(r.Members) || site.Origin > fromDefault {
			return errors.New("a listener's entry is out of range")
		}
	}
	_, err := model.ParseID(r.Balancer)
	return err
}

// heldBackend is a backend with the port of its targets, which together name its children.
type heldBackend struct {
	model.BackendKey
	targetPort int32
}

func (b heldBackend) pool() key { return key{poolKind, naming.AzurePool(b.BackendKey, b.targetPort)} }

func (b heldBackend) settings() key {
	return key{settingsKind, naming.AzureSettings(b.BackendKey, b.targetPort)}
}

func (b heldBackend) probe() key { return key{probeKind, naming.AzureProbe(b.BackendKey)} }

// holdings is a record, matched with the children of a document.
type holdings struct {
	ours map[key]bool
	// members has the zero Ref first, so that a siteRecord's numbers index it.
	members []model.Ref
	// backends are found by their settings and probes, and sites by their listeners.
	backends   map[key]heldBackend
	sites      map[key]siteRecord
	pathOwners map[string]model.Ref
	profiles   map[model.Ref]string
}

var sitePrefixes = map[kind]string{listenerKind: "fl-", ruleKind: "rr-", pathMapKind: "url-"}

// site gives what follows the prefix in the name of a listener, a rule or a path map.
func (k key) site() (name string, is bool) {
	prefix := sitePrefixes[k.kind]
	name, is = strings.CutPrefix(k.name, prefix)
	return name, is && prefix != ""
}

// implies reports whether the site has a child of one of those kinds.
func (s siteRecord) implies(kind kind) bool { return s.PathMap || kind != pathMapKind }

// hold finds an install's children. Its placeholders are known by name, since they may outlive the record.
func hold(d *document, install model.Install, r *record) holdings {
	if r == nil {
		r = &record{}
	}
	members := len(r.Members)
	h := holdings{
		ours: make(map[key]bool, len(d.children)), members: make([]model.Ref, 1, 1+members), backends: make(map[key]heldBackend, 2*members),
		sites: make(map[key]siteRecord, len(r.Sites)), pathOwners: make(map[string]model.Ref, members), profiles: map[model.Ref]string{},
	}
	for _, member := range r.Members {
		ref, _ := model.ParseRef(member.Ref) // zero for the balancer itself
		h.members, h.pathOwners[naming.AzurePathOwner(ref)] = append(h.members, ref), ref
		if member.Profile != "" {
			h.profiles[ref] = member.Profile
		}
		for _, b := range member.Backends {
			backend := heldBackend{model.BackendKey{Owner: ref, Service: b.Service, Port: b.Port}, b.TargetPort}
			settings, probe := backend.settings(), backend.probe()
			h.ours[backend.pool()], h.ours[settings], h.ours[probe] = true, true, true
			h.backends[settings], h.backends[probe] = backend, backend
		}
	}
	sites, others, unused := make(map[string]siteRecord, len(r.Sites)), map[string]bool{}, "-"+naming.AzureUnused(install)
	for _, site := range r.Sites {
		sites[site.Digest] = site
	}
	for _, other := range r.Others {
		others[other] = true
	}
	for _, c := range d.children {
		if name, is := c.key.site(); is {
			if site, found := sites[digest(name)]; found && site.implies(c.key.kind) {
				if h.ours[c.key] = true; c.key.kind == listenerKind {
					h.sites[c.key] = site
				}
				continue
			}
		}
		if !h.ours[c.key] && (strings.HasSuffix(c.key.name, unused) || others[digest(c.key.String())]) {
			h.ours[c.key] = true
		}
	}
	return h
}

// neighboursOf finds the children of other installs. One whose record we cannot read is foreign all the same.
func neighboursOf(d *document, ownHead string) map[key]bool {
	neighbours := map[key]bool{}
	for name := range d.tags {
		if head := headOf(name); head != ownHead && strings.EqualFold(head, name) {
			if r, err := readRecord(d.tags, head); err == nil && r != nil {
				maps.Copy(neighbours, hold(d, r.install(), r).ours)
			}
		}
	}
	return neighbours
}
