package naming_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/naming"
)

func TestAzureNamesArePinned(t *testing.T) {
	plain, private := model.Port{Number: 80}, model.Port{Number: 443, Private: true}
	contoso := backend("production", "websocket-ingress", "contoso-web-service").Key
	hyphenated := backend("team-a", "site", "web").Key
	web := model.ID{Group: model.Group{Name: "web"}}
	for _, name := range [][2]string{
		{naming.AzureSite("www.contoso.com", plain), "www.contoso.com-80"},
		{naming.AzureSite("", private), "443-privateip"},
		{naming.AzureSite("*.contoso.com", plain), "wildcard.contoso.com-80_fec0a2f1d3"},
		{naming.AzureHTTPSRedirect("www.contoso.com-443"), "sslr-fl-www.contoso.com-443"},
		{naming.AzureURLRedirect(301, "https://contoso.com"), "rd-https-contoso-com_ab8b544d6a"},
		{naming.AzurePort(80), "fp-80"},
		{naming.AzurePool(contoso, 80), "pool-production-contoso-web-service-80-bp-80"},
		{naming.AzureSettings(contoso, 80), "bp-production-contoso-web-service-80-80-websocket-ingress"},
		{naming.AzureProbe(contoso), "pb-production-contoso-web-service-80-websocket-ingress"},
		{naming.AzurePathOwner(contoso.Owner), "production-websocket-ingress"},
		{naming.AzurePool(hyphenated, 8080), "pool-team-a-web-80-bp-8080_4a2d97ddf9"},
		{naming.AzureSettings(hyphenated, 8080), "bp-team-a-web-80-8080-site_d186911ba8"},
		{naming.AzureProbe(hyphenated), "pb-team-a-web-80-site_a2f5168de4"},
		{naming.AzurePathOwner(hyphenated.Owner), "team-a-site_e926c32ae3"},
		{naming.AzureCertificate("shop", "tls", []byte("chain")), "cert-shop-tls_19533523e8"},
		{naming.AzureRewriteSet("shop", "headers"), "crd-shop-headers"},
		{naming.AzureGateway(install, web), "ll-web-c2d4c9a7ae"},
		{naming.AzurePublicIP(install, web), "ll-web-c2d4c9a7ae-ip"},
		{naming.AzureTag(install), "loadline-39a9f50493"},
		{naming.AzureUnused(install), "unused_39a9f50493"},
	} {
		if name[0] != name[1] {
			t.Errorf("got %q, want %q", name[0], name[1])
		}
	}
}

func TestAzureNamesAreLegalAndDistinct(t *testing.T) {
	legal, owners := regexp.MustCompile(`^\w([\w.-]{0,78}\w)?$`), map[string]string{}
	claim := func(name string, identity ...string) {
		owner := strings.Join(identity, "/")
		if !legal.MatchString(name) {
			t.Fatalf("%s has the illegal name %q", owner, name)
		}
		if other, taken := owners[strings.ToLower(name)]; taken && other != owner {
			t.Fatalf("%s and %s are both %q", owner, other, name)
		}
		owners[strings.ToLower(name)] = owner
	}
	long := strings.Repeat("x", 62)
	words := []string{"a", "b", "a-b", "b-a", "a-b-a", "80", "a-80", "80-a", "a-80-80", "80-80-a", "a-80-bp", "a--b", long + "a", long + "b"}
	for _, namespace := range words {
		for _, name := range words {
			claim("pr-w100-"+naming.AzurePathOwner(model.IngressRef(namespace, name)), namespace, name)
			claim(naming.AzureRewriteSet(namespace, name), namespace, name)
			claim(naming.AzureCertificate(namespace, name, nil), namespace, name)
			for _, service := range words {
				key := backend(namespace, name, service).Key
				claim(naming.AzurePool(key, 80), namespace, service)
				claim(naming.AzureSettings(key, 80), namespace, name, service)
				claim(naming.AzureProbe(key), namespace, name, service)
			}
		}
	}
	for _, host := range append(words, "", "*.a", "?.a", "_.a", "wildcard.a", "80-privateip", long+".abcdefgh", long+"."+long+"a", long+"."+long+"b") {
		for _, port := range []model.Port{{Number: 80}, {Number: 80, Private: true}, {Number: 8080}} {
			site := naming.AzureSite(host, port)
			claim("url-"+site, host, port.String())
			claim(naming.AzureHTTPSRedirect(site), host, port.String())
		}
	}
}
