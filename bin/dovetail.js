#!/usr/bin/env node
import { start } from "../dist/cli/bundle.js";

start();
