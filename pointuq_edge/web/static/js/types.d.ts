// What the server sends. /openapi.json describes each field.

export type Place = [number, number];
export type Box = { x: number; y: number; width: number; height: number };
export type Vector = [number, number, number];
export type Remark = { code: string; message: string; is_warning: boolean };
export type Preferences = { caution: number; region: Place[] | null };

export type Source = {
  name: string;
  kind: "camera" | "recording" | "simulation";
  state: "starting" | "playing" | "paused" | "stopped";
  trouble: string | null;
};

export type Outline = {
  track_id: number;
  label: string | null;
  like: string | null;
  confidence: number;
  runs: number[];
  axes: Place[] | null;
  ambiguous: boolean;
  picks: Place[];
};

export type Picture = {
  number: number;
  width: number;
  height: number;
  image: string;
  is_camera_image: boolean;
  objects: Outline[];
  remarks: Remark[];
};

export type Live = {
  run: string;
  revision: string;
  source: Source;
  preferences: Preferences;
  upload_megabytes: number;
  picture: Picture | null;
};

export type Listed = { name: string; instance: boolean; scans: number };
export type Scan = { id: string; source: string };
export type Review = { name: string; odd_scans: string[]; confused_with: string | null; only_colour_differs: boolean };
export type Change = { number: number; time: string; summary: string };
export type Selection = { id: string; thumbnails: string[] };
export type Taught = { name: string; added: number; remarks: Remark[] };
export type Pick = { name: string; pose: number[][] };

export type Model = {
  points: number[];
  normals: number[];
  rgb: number[] | null;
  spacing: number;
  centre: Vector;
  radius: number;
  front: Vector;
  size: Vector;
};

export type Sides = { seen: boolean[]; guessed: boolean[]; apart: number; facing: number | null };
