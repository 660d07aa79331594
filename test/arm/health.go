package arm

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
)

// backendHealth starts the operation that reports on a gateway's servers. Its result is at a Location.
func (s *Server) backendHealth(gateway *resource) reply {
	name := guid()
	s.results[name] = object{"backendAddressPools": s.probePools(gateway)}
	subscription := strings.Split(gateway.id, "/")[2]
	return reply{status: http.StatusAccepted, location: "/subscriptions/" + subscription + "/providers/Microsoft.Network/locations/" + seedLocation + "/operations/" + name}
}

// probePools covers each pair of pool and settings that a rule uses.
func (s *Server) probePools(gateway *resource) (pools []object) {
	child := func(collection, id string) object {
		for _, candidate := range objects(gateway.body, "properties", collection) {
			if strings.HasSuffix(strings.ToLower(id), "/"+strings.ToLower(text(candidate, "name"))) {
				return candidate
			}
		}
		return nil
	}
	seen := map[[2]string]bool{}
	probe := func(holder object, poolKey, settingsKey string) {
		pair := [2]string{text(holder, "properties", poolKey, "id"), text(holder, "properties", settingsKey, "id")}
		if pair[0] == "" || seen[pair] {
			return
		}
		seen[pair] = true
		port, servers := dig(child("backendHttpSettingsCollection", pair[1]), "properties", "port"), []object{}
		for _, address := range objects(child("backendAddressPools", pair[0]), "properties", "backendAddresses") {
			servers = append(servers, s.probeServer(text(address, "ipAddress"), fmt.Sprint(port)))
		}
		pools = append(pools, object{
			"backendAddressPool":            object{"id": pair[0]},
			"backendHttpSettingsCollection": []object{{"backendHttpSettings": object{"id": pair[1]}, "servers": servers}},
		})
	}
	for _, rule := range objects(gateway.body, "properties", "requestRoutingRules") {
		probe(rule, "backendAddressPool", "backendHttpSettings")
	}
	for _, paths := range objects(gateway.body, "properties", "urlPathMaps") {
		probe(paths, "defaultBackendAddressPool", "defaultBackendHttpSettings")
		for _, rule := range objects(paths, "properties", "pathRules") {
			probe(rule, "backendAddressPool", "backendHttpSettings")
		}
	}
	return pools
}

// probeServer only connects, through the network that maps pods to loopback.
func (s *Server) probeServer(address, port string) object {
	if s.options.Network == nil {
		return object{"address": address, "health": "Unknown"}
	}
	connection, err := s.options.Network.DialContext(context.Background(), "tcp", net.JoinHostPort(address, port))
	if err != nil {
		return object{"address": address, "health": "Unhealthy", "healthProbeLog": "Cannot connect to backend server."}
	}
	connection.Close()
	return object{"address": address, "health": "Healthy", "healthProbeLog": "Success."}
}
