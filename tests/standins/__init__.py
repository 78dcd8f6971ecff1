"""Strict loopback stand-ins for the services that the plugin talks to. No part of the product."""
