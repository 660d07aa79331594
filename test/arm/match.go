package arm

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline-io/loadline/model"
)

// site is a configuration that has been applied. It never changes.
type site struct {
	gateway
	certificates map[string]certificate
	// entries are in the order of their rules' priorities.
	entries []entry
}

// entry is a listener with its rule.
type entry struct {
	listener
	rule    rule
	address netip.AddrPort
	port    model.Port
}

func (s *Server) siteOf(r *resource) *site {
	applied := &site{certificates: r.certificates}
	_ = convert(r.body["properties"], &applied.gateway) // it passed validation
	for _, child := range applied.RequestRoutingRules {
		l := applied.HTTPListeners.get(child.Properties.HTTPListener)
		frontend, number := applied.FrontendIPConfigurations.get(l.FrontendIPConfiguration), applied.FrontendPorts.get(l.FrontendPort).Port
		port := model.Port{Number: int32(number), Protocol: model.HTTP, Private: !frontend.PublicIPAddress.set()}
		if l.secure() {
			port.Protocol = model.HTTPS
		}
		applied.entries = append(applied.entries, entry{l, child.Properties, netip.AddrPortFrom(s.addressOf(frontend), uint16(number)), port})
	}
	slices.SortFunc(applied.entries, func(a, b entry) int { return cmp.Compare(*a.rule.Priority, *b.rule.Priority) })
	return applied
}

func (s *Server) addressOf(frontend frontendIP) netip.Addr {
	written := frontend.PrivateIPAddress
	if public := s.find(frontend.PublicIPAddress.ID); public != nil {
		written = public.ip
	}
	address, _ := netip.ParseAddr(written)
	return address
}

// listenerFor goes by priority alone: how specific a host is plays no part.
func (s *site) listenerFor(port model.Port, host string) (entry, bool) {
	for _, e := range s.entries {
		if e.port == port && (len(e.hosts()) == 0 || slices.ContainsFunc(e.hosts(), func(pattern string) bool {
			matches, _ := path.Match(strings.ToLower(pattern), strings.ToLower(host)) // its * takes dots, as Azure's does
			return matches
		})) {
			return e, true
		}
	}
	return entry{}, false
}

// destinationFor also returns what is left of the path after the part that matched.
func (s *site) destinationFor(r rule, requested string) (to destination, rest string) {
	if !r.URLPathMap.set() {
		return r.destination, requested
	}
	paths := s.URLPathMaps.get(r.URLPathMap)
	for _, pathRule := range paths.PathRules {
		for _, pattern := range pathRule.Properties.Paths {
			stem, open := strings.CutSuffix(pattern, "*")
			if (len(requested) == len(stem) || open && len(requested) > len(stem)) && strings.EqualFold(requested[:len(stem)], stem) {
				return pathRule.Properties.destination, requested[len(stem):]
			}
		}
	}
	return paths.fallback(), requested
}

func hostOf(in *http.Request) string { return (&url.URL{Host: in.Host}).Hostname() }

func (s *site) location(r redirect, in *http.Request) string {
	location := r.TargetURL
	if r.TargetListener.set() {
		l := s.HTTPListeners.get(r.TargetListener)
		host, port := hostOf(in), s.FrontendPorts.get(l.FrontendPort).Port
		if hosts := l.hosts(); len(hosts) == 1 && !strings.ContainsAny(hosts[0], "*?") {
			host = hosts[0]
		}
		location = strings.ToLower(l.Protocol) + "://" + host
		if l.secure() && port != 443 || !l.secure() && port != 80 {
			location += ":" + strconv.Itoa(port)
		}
	}
	if r.IncludePath {
		location = strings.TrimSuffix(location, "/") + in.URL.EscapedPath()
	}
	if r.IncludeQueryString && in.URL.RawQuery != "" {
		location += "?" + in.URL.RawQuery
	}
	return location
}

var placeholder = regexp.MustCompile(`\{\w[\w-]*\}`)

// rewrite changes the request. Conditions on the response are not emulated, and see empty values.
func (s *site) rewrite(set ref, in *http.Request) (response []header, reroute bool) {
	rules := slices.Clone(s.RewriteRuleSets.get(set).RewriteRules)
	slices.SortStableFunc(rules, func(a, b rewriteRule) int { return cmp.Compare(a.RuleSequence, b.RuleSequence) })
	for _, r := range rules {
		groups, holds := r.match(in)
		if !holds {
			continue
		}
		expand := func(template string) string {
			return placeholder.ReplaceAllStringFunc(template, func(name string) string {
				name = strings.Trim(name, "{}")
				return cmp.Or(groups[name], variable(in, name))
			})
		}
		for _, h := range r.ActionSet.RequestHeaderConfigurations {
			header{h.HeaderName, expand(h.HeaderValue)}.apply(in.Header)
		}
		for _, h := range r.ActionSet.ResponseHeaderConfigurations {
			response = append(response, header{h.HeaderName, expand(h.HeaderValue)})
		}
		if change := r.ActionSet.URLConfiguration; change != nil {
			newPath, newQuery := expand(change.ModifiedPath), expand(change.ModifiedQueryString)
			setPath(in.URL, cmp.Or(newPath, in.URL.EscapedPath()))
			in.URL.RawQuery, reroute = cmp.Or(newQuery, in.URL.RawQuery), reroute || change.Reroute
		}
	}
	return response, reroute
}

func (r rewriteRule) match(in *http.Request) (groups map[string]string, holds bool) {
	groups = map[string]string{}
	for _, condition := range r.Conditions {
		source := cmp.Or(condition.Pattern, ".")
		if condition.IgnoreCase {
			source = "(?i)" + source
		}
		pattern, err := regexp.Compile(source)
		if err != nil {
			return nil, false
		}
		found := pattern.FindStringSubmatch(variable(in, condition.Variable))
		if (found != nil) == condition.Negate {
			return nil, false
		}
		for i, group := range found {
			groups[condition.Variable+"_"+strconv.Itoa(i)] = group
		}
	}
	return groups, true
}

func variable(in *http.Request, name string) string {
	if header, is := strings.CutPrefix(name, "http_req_"); is {
		return in.Header.Get(header)
	}
	return map[string]string{
		"var_host": hostOf(in), "var_http_method": in.Method, "var_uri_path": in.URL.EscapedPath(), "var_query_string": in.URL.RawQuery,
		"var_request_uri": in.URL.RequestURI(), "var_request_scheme": in.Header.Get("X-Forwarded-Proto"), "var_client_ip": in.Header.Get("X-Forwarded-For"),
	}[name]
}

func (h header) apply(to http.Header) {
	if to.Del(h.HeaderName); h.HeaderValue != "" {
		to.Set(h.HeaderName, h.HeaderValue)
	}
}

func setPath(target *url.URL, escaped string) {
	target.RawPath = "/" + strings.TrimPrefix(escaped, "/")
	target.Path, _ = url.PathUnescape(target.RawPath)
}
