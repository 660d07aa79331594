package ciliumagent_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/loadline-io/loadline/test/ciliumagent"
)

const sound = `
spec:
  backendServices: [{namespace: shop, name: web, number: ["80"]}]
  resources:
  - "@type": type.googleapis.com/envoy.config.listener.v3.Listener
    listenerFilters:
    - {name: inspector, typedConfig: {"@type": type.googleapis.com/envoy.extensions.filters.listener.tls_inspector.v3.TlsInspector}}
    filterChains:
    - name: first
      filterChainMatch: {serverNames: [a.example.com, b.example.com]}
      filters:
      - name: http
        typedConfig:
          "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          statPrefix: http
          rds: {routeConfigName: table}
          httpFilters: [{name: router, typedConfig: {"@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router}}]
  - "@type": type.googleapis.com/envoy.config.route.v3.RouteConfiguration
    name: table
    virtualHosts:
    - name: shop
      domains: [shop, store]
      routes:
      - {match: {pathSeparatedPrefix: /api}, route: {cluster: web}}
      - {match: {safeRegex: {regex: "/v[0-9]"}}, route: {cluster: web}}
  - {"@type": type.googleapis.com/envoy.config.cluster.v3.Cluster, name: web, type: EDS, edsClusterConfig: {serviceName: "shop/web:80"}}
`

func TestParseRejectsWhatEnvoyWould(t *testing.T) {
	parse := func(text string) error {
		object, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		_, err = ciliumagent.Parse(object)
		return err
	}
	if err := parse(sound); err != nil {
		t.Fatal(err)
	}
	for _, edit := range [][3]string{
		{"statPrefix: http", "statsPrefix: http", "unknown field"},
		{"statPrefix: http", `statPrefix: ""`, "StatPrefix"},
		{"/api", "/api/", "PathSeparatedPrefix"},
		{"[0-9]", "[0-9", "missing closing ]"},
		{"store", "shop", "twice"},
		{"b.example", "a.example", "two filter chains"},
		{"cluster: web", "cluster: absent", "unknown cluster"},
		{"routeConfigName: table", "routeConfigName: absent", "no route configuration"},
		{`"80"`, `"81"`, "not in backendServices"},
		{"number:", "numbers:", "unknown field"},
	} {
		if err := parse(strings.Replace(sound, edit[0], edit[1], 1)); err == nil || !strings.Contains(err.Error(), edit[2]) {
			t.Errorf("with %s: %v", edit[1], err)
		}
	}
}
