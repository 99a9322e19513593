#!/usr/bin/env node
import { start } from "../dist/cli/bundle.js";

process.argv.splice(2, 0, "cluster-autoscaler");
start();
