# Makes a file of /etc/tbhub from an example in config/.
s| docs/| /usr/share/doc/tbhub/|g
s| deploy/| /usr/share/tbhub/deploy/|g
# Made-up stores, images and workspaces must not be in force.
/^stores:/,/^$/ s/^[^#]/# &/
/^[^#]*\(example\.org\|workspaces:\)/ s/^ */&# /
