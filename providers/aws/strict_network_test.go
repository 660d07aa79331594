package aws

import (
	"net/netip"
	"testing"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/test/awscloud"
)

func TestStrictPrefixLists(t *testing.T) {
	a := newStrictAccount(t, awscloud.Options{})
	office := a.cloud.AddPrefixList(10, netip.MustParsePrefix("192.0.2.0/24"))
	admits := func(client string) bool {
		request := get("shop.example.com", "/v1")
		request.Source = netip.MustParseAddr(client)
		return !a.answer(request).Refused
	}
	shop := app("shop", a.pod(0))
	from := func(sources ...string) model.Member {
		port := model.PortSettings{Protocol: model.HTTP}
		port.SetSources(sources)
		shop.Settings.Ports = map[int32]model.PortSettings{80: port}
		return shop
	}

	a.serve(from(office))
	expect(t, "admitted", []bool{admits("192.0.2.7"), admits("198.51.100.7")}, []bool{true, false})
	a.serve(from("198.51.100.0/24", office))
	expect(t, "admitted", []bool{admits("192.0.2.7"), admits("198.51.100.7"), admits("203.0.113.7")}, []bool{true, true, false})
	live := must(a.newDriver().Observe(t.Context(), testID))
	expect(t, "sources read back", live.Status().Settings.Ports[80].Sources(), []string{"198.51.100.0/24", office})

	a.expectRefusal(a.try(from("pl-0bad")), model.ResourceNotFound, "pl-0bad")
	a.expectRefusal(a.try(from(a.cloud.AddPrefixList(61, netip.MustParsePrefix("203.0.113.0/24")))), model.QuotaExceeded, "RulesPerSecurityGroup")
	expect(t, "a stranger is admitted", admits("203.0.113.7"), false)
	a.expectNothingLeft()
}

func TestStrictListenerAttributes(t *testing.T) {
	const server = "routing.http.response.server.enabled"
	a := newStrictAccount(t, awscloud.Options{})
	shop := app("shop", a.pod(0))
	a.serve(shop)
	for _, call := range a.cloud.Calls() {
		if call.Operation == "DescribeListenerAttributes" {
			t.Error("attributes were read although none is asked for")
		}
	}
	with := func(key, value string) model.Member {
		shop.Settings.AWS.ListenerAttributes = map[model.Port]map[string]string{
			{Number: 80, Protocol: model.HTTP}: {key: value}, {Number: 443, Protocol: model.HTTPS}: {"not.open": "1"},
		}
		return shop
	}
	for asked, want := range map[string]string{"False": "false", "true": "true"} {
		a.serve(with(server, asked))
		expect(t, server, a.one(awscloud.Listener).Attributes[server], want)
	}
	a.expectRefusal(a.try(with("tcp.idle_timeout.seconds", "400")), model.ProviderRefused, "tcp.idle_timeout.seconds")
}
