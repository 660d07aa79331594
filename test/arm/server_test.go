package arm

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/google/go-cmp/cmp"
	pkcs12 "software.sslmate.com/src/go-pkcs12"
)

func TestOperationsAndETags(t *testing.T) {
	c := newCloud(t, Options{})
	c.Hold()
	stale := text(c.Get(c.id), "etag")
	first, err := c.begin(withHeader(t.Context(), "If-Match", stale))
	must(t, err)
	c.expectProperty("provisioningState", updating)
	_, err = c.begin(withHeader(t.Context(), "If-Match", stale))
	c.expect(err, "PreconditionFailed")
	_, err = c.begin(withHeader(t.Context(), "If-None-Match", "*"))
	c.expect(err, "PreconditionFailed")

	second, err := c.begin(t.Context())
	must(t, err)
	_, err = first.PollUntilDone(t.Context(), quickly)
	c.expect(err, canceled)
	during := text(c.Get(c.id), "etag")
	c.Release()
	done, err := second.PollUntilDone(t.Context(), quickly)
	must(t, err)
	if *done.Etag == during || c.Puts() != 4 {
		t.Errorf("the etag went from %s to %s over %d PUTs, want a new one and 4", during, *done.Etag, c.Puts())
	}
}

func TestAnyPutStartsAStoppedGateway(t *testing.T) {
	c := newCloud(t, Options{Duration: time.Millisecond})
	poller, err := c.NewApplicationGatewaysClient().BeginStop(t.Context(), seedGroup, "gw", nil)
	must(t, err)
	_, err = poller.PollUntilDone(t.Context(), quickly)
	must(t, err)
	c.expectProperty("operationalState", stopped)
	must(t, c.update())
	c.expectProperty("operationalState", running)
}

func TestCertificatesAreHiddenAndKeptByName(t *testing.T) {
	c := newCloud(t, Options{})
	must(t, c.update(`sslCertificates/c={"password":"secret12","data":"`+pfx(t, pkcs12.LegacyDES, "a")+`"}`))
	held := func() object { return properties(objects(c.Get(c.id), "properties", "sslCertificates")[0]) }
	before := held()
	must(t, c.update())
	if after := held(); after["data"] != nil || after["password"] != nil || text(after, "publicCertData") == "" || !cmp.Equal(before, after) {
		t.Errorf("the certificate went from %v to %v", before, after)
	}
	c.expect(c.update(`sslCertificates/v={"keyVaultSecretId":"https://vault.example.com/secrets/v"}`), "~KeyVaultSecretException")
}

func TestFaults(t *testing.T) {
	c := newCloud(t, Options{})
	c.Inject(Fault{Method: http.MethodGet, Status: http.StatusInternalServerError, Times: 2})
	c.expect(c.read(), "InjectedFault")
	c.expect(c.read(), "InjectedFault")
	must(t, c.read())

	c.Inject(Fault{LoseReply: true})
	if err := c.update(`tags={"lost":"yes"}`); err == nil || text(c.Get(c.id), "tags", "lost") != "yes" {
		t.Errorf("a lost reply gave %v and the tags %v", err, c.Get(c.id)["tags"])
	}

	c.Inject(Fault{FailOperation: true})
	c.expect(c.update(), "InternalServerError")
	c.expectProperty("provisioningState", failed)
	must(t, c.update())

	c.Reject(func(body []byte) error {
		if bytes.Contains(body, []byte("poison")) {
			return errors.New("no")
		}
		return nil
	})
	c.expect(c.update("backendAddressPools/poison={}"), "~ConfigurationRejected")

	c.Grant("Microsoft.Network/applicationGateways/write")
	c.expect(c.read(), "AuthorizationFailed")
	c.expect(c.update(), "LinkedAuthorizationFailed")
	c.Grant()

	c.Inject(Fault{RetryAfter: time.Hour})
	if answer, is := errors.AsType[*azcore.ResponseError](c.read()); !is || answer.RawResponse.Header.Get("Retry-After") != "3600" {
		t.Errorf("got %v, want Retry-After 3600", answer)
	}
	c.expect(c.read(), "SubscriptionRequestsThrottled")
	if calls := c.Calls(); !calls[len(calls)-1].Early {
		t.Error("a call before Retry-After is not marked early")
	}
}

func TestListAndDelete(t *testing.T) {
	c := newCloud(t, Options{})
	c.AddGateway("a", GatewayOptions{WAF: true})
	c.AddGateway("b", GatewayOptions{})
	var names []string
	for pages := c.NewApplicationGatewaysClient().NewListPager(seedGroup, nil); pages.More(); {
		page, err := pages.NextPage(t.Context())
		must(t, err)
		for _, gateway := range page.Value {
			names = append(names, *gateway.Name)
		}
	}
	if got := strings.Join(names, " "); got != "a b gw" {
		t.Errorf("the list is %q", got)
	}
	_, err := c.NewPublicIPAddressesClient().BeginDelete(t.Context(), seedGroup, "gw-ip", nil)
	c.expect(err, "PublicIPAddressCannotBeDeleted")
	poller, err := c.NewApplicationGatewaysClient().BeginDelete(t.Context(), seedGroup, "gw", nil)
	must(t, err)
	_, err = poller.PollUntilDone(t.Context(), quickly)
	must(t, err)
	c.expect(c.read(), "ResourceNotFound")
}

func TestUnknownFieldsSurvive(t *testing.T) {
	c := newCloud(t, Options{})
	body := c.Get(c.id)
	properties(body)["futureSetting"] = "on"
	c.Put(c.id, body)
	c.expectProperty("futureSetting", "on")
}

// The emulator drops the recording's back-references and IDs, so it must work the same ones out.
func TestARealGatewayComesBackAsRecorded(t *testing.T) {
	raw, s := RecordedGateway(t), New(t, Options{})
	got := s.Get(s.AddGatewayBody(raw))
	var want object
	must(t, json.Unmarshal(raw, &want))
	random := cmp.FilterPath(func(p cmp.Path) bool {
		return p.Last().String() == `["etag"]` || p.Last().String() == `["resourceGuid"]`
	}, cmp.Ignore())
	if diff := cmp.Diff(want, got, random); diff != "" {
		t.Error(diff)
	}
}
