package inspect

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline-io/loadline/model"
)

// The value that a header or query condition waits for often serves as a password.
// What is shown to a wider audience than the manifests have therefore leaves it out.

func concealCondition(one model.Conditions) string {
	switch {
	case len(one.Headers) > 0:
		return "header " + one.Headers[0].Name + " matches"
	case len(one.Queries) > 0:
		return "parameter " + join(one.Queries[0].Pairs, " or ", func(pair model.QueryPair) string { return cmp.Or(pair.Key, "*") }) + " matches"
	}
	return describeCondition(one)
}

// conditionConcealer rewrites text that describes the conditions of served routes.
func (r *Report) conditionConcealer() *strings.Replacer {
	var conditions []model.Conditions
	for _, balancer := range r.Balancers {
		for _, listener := range balancer.Listeners {
			for _, route := range listener.Routes {
				conditions = append(conditions, eachCondition(route.Conditions)...)
			}
		}
	}
	// Longest first, or a value that starts with another would keep its tail.
	slices.SortFunc(conditions, func(a, b model.Conditions) int { return len(describeCondition(b)) - len(describeCondition(a)) })
	var pairs []string
	for _, condition := range conditions {
		pairs = append(pairs, describeCondition(condition), concealCondition(condition))
	}
	return strings.NewReplacer(pairs...)
}

// concealed returns a report whose findings do not quote a value that the provider would refuse.
func (r *Report) concealed() *Report {
	values := map[model.Ref][]string{}
	for _, member := range r.Unserved {
		for _, route := range member.Routes {
			values[member.Ref] = append(values[member.Ref], awaitedValues(route.Conditions)...)
		}
	}
	concealed := *r
	concealed.Findings = slices.Clone(r.Findings)
	for i := range concealed.Findings {
		finding := &concealed.Findings[i]
		for _, value := range values[finding.Object] {
			finding.Message = strings.ReplaceAll(finding.Message, strconv.Quote(value), `"…"`)
		}
	}
	return &concealed
}

func awaitedValues(conditions model.Conditions) (values []string) {
	for _, header := range conditions.Headers {
		values = slices.Concat(values, header.Globs, header.Regexes)
	}
	for _, query := range conditions.Queries {
		for _, pair := range query.Pairs {
			values = append(values, pair.Value, pair.Key+pair.Value)
		}
	}
	return values
}

// queryText ends where DescribeAnswer goes on to the authentication.
var queryText = regexp.MustCompile(`\?\S*`)

// withoutQueries covers the answers of redirects and rewrites, which repeat the request's query.
func (s changeSet) withoutQueries() changeSet {
	conceal := func(answer *string) {
		*answer = queryText.ReplaceAllString(*answer, "?…")
	}
	s.URLs, s.Exposure = slices.Clone(s.URLs), slices.Clone(s.Exposure)
	for i := range s.URLs {
		conceal(&s.URLs[i].Before.Answer)
		conceal(&s.URLs[i].After.Answer)
	}
	for i := range s.Exposure {
		conceal(&s.Exposure[i].Before)
		conceal(&s.Exposure[i].After)
	}
	return s
}
