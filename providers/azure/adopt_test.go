package azure

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loadline-io/loadline/model"
)

// agicGateway serves /cart* on shop.com, all of old.com and all of kept.com, beside what was made by hand.
func agicGateway(prefix string, siteName func(host string) string) object {
	g := handMadeGateway()
	backend := func(pool, settings string, addresses ...object) object {
		addChild(g, poolKind, prefix+pool, object{"backendAddresses": addresses})
		addChild(g, settingsKind, prefix+settings, object{"port": 8080, "protocol": "Http"})
		return object{"backendAddressPool": to(poolKind, prefix+pool), "backendHttpSettings": to(settingsKind, prefix+settings)}
	}
	site := func(host string, priority int, rule object) {
		name := siteName(host)
		addChild(g, listenerKind, prefix+"fl-"+name, object{
			"frontendIPConfiguration": to(frontendKind, "Public"), "frontendPort": to(portKind, "Web"), "protocol": "Http", "hostNames": []string{host},
		})
		rule["priority"], rule["httpListener"] = priority, to(listenerKind, prefix+"fl-"+name)
		addChild(g, ruleKind, prefix+"rr-"+name, rule)
	}
	cart := backend("pool-shop-cart-http-bp-8080", "bp-shop-cart-http-8080-site", object{"ipAddress": "10.0.0.7"})
	cart["paths"] = []string{"/cart*"}
	empty, pathMap := backend("defaultaddresspool", "defaulthttpsetting"), prefix+"url-"+siteName("shop.com")
	addChild(g, pathMapKind, pathMap, object{
		"defaultBackendAddressPool": empty["backendAddressPool"], "defaultBackendHttpSettings": empty["backendHttpSettings"],
		"pathRules": []object{{"name": "pr-shop-site-rule-0-path-0", "properties": cart}},
	})
	site("shop.com", 19000, object{"urlPathMap": to(pathMapKind, pathMap)})
	site("old.com", 19005, backend("pool-old-web-80-bp-8080", "bp-old-web-80-8080-site", object{"ipAddress": "10.0.0.8"}))
	site("kept.com", 19010, backend("pool-kept-web-80-bp-8080", "bp-kept-web-80-8080-site", object{"ipAddress": "10.0.0.9"}))
	addChild(g, rewriteKind, "crd-shop-headers", object{})
	addChild(g, certificateKind, "cert-by-hand", object{"publicCertData": "public"})
	return g
}

func TestTakeOver(t *testing.T) {
	tagged := agicGateway("blue-", agicHash)
	tagged["tags"].(object)["managed-by-k8s-ingress"] = "1.9.8"
	for prefix, gateway := range map[string]object{"blue-": tagged, "": agicGateway("", func(host string) string { return host + "-80" })} {
		t.Run("prefix "+prefix, func(t *testing.T) {
			s, shop := newScene(t, gateway), ingressOf("shop", "shop.com/cart cart")
			shop.Backends[0].PortName = "http"
			render := func(all ...model.Member) *config {
				balancer := s.balancer(all...)
				balancer.Prohibited = []model.ProhibitedTarget{{Host: "kept.com"}}
				want, findings := s.Render(balancer, s.facts())
				if len(findings) > 0 {
					t.Fatalf("Render finds %v", findings)
				}
				return want.(*config)
			}
			expectBlocked := func(want *config) {
				t.Helper()
				steps := s.Diff(s.live(), want)
				if step, is := steps[0].(blocked); !is || len(steps) > 1 || len(step.Summary().For) > 0 || !strings.Contains(step.refusal.Error(), "loadline adopt") {
					t.Fatalf("without consent the steps are %+v", steps)
				}
			}
			want := render(shop)
			expectBlocked(want)

			adoption := s.PreviewAdoption(s.live(), want)
			if diff := cmp.Diff(strings.ReplaceAll("[{http://old.com/ pool @pool-old-web-80-bp-8080 404} {http://old.com/any-other-path pool @pool-old-web-80-bp-8080 404} "+
				"{http://shop.com/cartx pool @pool-shop-cart-http-bp-8080 502}]", "@", prefix), fmt.Sprint(adoption.Changes)); diff != "" {
				t.Error(diff)
			}
			if !slices.Contains(adoption.Removed, "rewriteRuleSets/crd-shop-headers") || !slices.Contains(adoption.Kept, "sslCertificates/cert-by-hand") {
				t.Errorf("it removes %v and keeps %v", adoption.Removed, adoption.Kept)
			}

			s.gateways.TakeOver = strings.TrimPrefix(adoption.Consent, "--azure-take-over=")
			expectBlocked(render(shop, ingressOf("new", "new.com/ web")))
			if _, err := compose(s.live(), want, func(model.Ref) bool { return false }); err == nil {
				t.Error("a take-over can be composed without its members")
			}
			s.expectSteps(s.converge(want), "update ApplicationGateway shop")
			if strings.Contains(string(s.stored), "managed-by") || strings.Contains(string(s.stored), "defaultaddresspool") {
				t.Errorf("AGIC's things remain in %s", s.stored)
			}

			s.gateways.TakeOver = ""
			s.serve(shop, ingressOf("new", "new.com/ web"))
			s.expect(map[string]string{
				"http://shop.com/cart": "shop/cart:80", "http://old.com/": "404",
				"http://kept.com/": prefix + "pool-kept-web-80-bp-8080", "http://legacy.example.com/": "Machines",
			})
		})
	}
}
