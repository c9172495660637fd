#!/bin/sh
# An inventory script. Ansible runs it in the folder of the test.
cat scripted.txt
